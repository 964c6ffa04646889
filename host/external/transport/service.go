package transport

import (
	"os"
	"sync"

	"taskhost/eventlog/json"
	"taskhost/host/wire"
)

// maxUnread is how many frames may wait for an agent that does not read them.
const maxUnread = 1024

// Serve runs one driver for one bridge, and returns when both have gone.
func Serve(bridge Pipe) {
	defer bridge.Close()
	link, err := accept(bridge)
	if err != nil {
		_ = bridge.Fail(err.Error()) // if this fails, so does the wait below
	} else {
		relay(bridge, link)
	}
	// Closing first could overtake the last message.
	for err = nil; err == nil; {
		_, err = bridge.Receive()
	}
}

func accept(bridge Pipe) (*Link, error) {
	var hello proof
	var launch Launch
	err := receiveJSON(bridge, &hello)
	if err == nil {
		err = sendJSON(bridge, proof{wire.TransportNSXPC, hello.Bridge, os.Getpid()})
	}
	if err == nil {
		err = receiveJSON(bridge, &launch)
	}
	if err != nil {
		return nil, err
	}
	return start(launch)
}

func receiveJSON(p Pipe, value any) error {
	frame, err := p.Receive()
	if err != nil {
		return err
	}
	return json.Unmarshal(frame, value)
}

// relay passes frames both ways. Its loop that receives never waits for the agent, or it would not notice that the bridge has gone.
func relay(bridge Pipe, link *Link) {
	unread := make(chan []byte, maxUnread)
	var relays sync.WaitGroup
	relays.Go(func() {
		for frame := range unread {
			_, _ = link.Write(append(frame, '\n')) // the agent's output ends too
		}
	})
	relays.Go(func() {
		err := sendLines(bridge, link)
		reason := link.Ending()
		if err != nil {
			reason = err.Error()
		}
		_ = bridge.Fail(reason)
	})
	for len(unread) < maxUnread {
		frame, err := bridge.Receive()
		if err != nil || len(frame) == 0 {
			break
		}
		unread <- frame
	}
	close(unread)
	link.Close()
	relays.Wait()
}
