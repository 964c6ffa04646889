package transport

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"taskhost/eventlog/json"
	"taskhost/host/bundle"
	"taskhost/host/rpc"
	"taskhost/host/sandbox/proc"
	"taskhost/host/wire"
)

// Pipe carries whole frames, in order, between a bridge and the service. One
// goroutine may send while another receives.
type Pipe interface {
	Send(frame []byte) error
	// Fail is the service's last message: the bridge receives it as a [Failure].
	Fail(reason string) error
	Receive() ([]byte, error)
	// Close unblocks Receive at both ends.
	Close() error
}

// Failure is why the service ended a connection.
type Failure string

func (f Failure) Error() string { return string(f) }

// proof is the first frame each way. The bridge's has only its own pid; the
// service's answer goes on to the host. Then the host sends a [Launch], and
// then both sides speak ACP. An empty frame from the bridge ends the input.
type proof struct {
	Transport string `json:"transport,omitempty"`
	Bridge    int    `json:"bridge"`
	Service   int    `json:"service,omitempty"`
}

const (
	// BridgeCommand is the argument that makes the bundle's executable a bridge.
	BridgeCommand = "bridge"
	proofTimeout  = 15 * time.Second
)

func openBridged(ctx context.Context, launch Launch) (*Link, error) {
	bridge := cmp.Or(launch.Env.Get(bundle.BridgeVariable), bundle.Bridge())
	if bridge == "" {
		return nil, refusal(wire.TransportNSXPC, errors.New("neither the client nor the host runs from the macOS app bundle"))
	}
	launch.Env = proc.Mark(launch.Env, launch.Task) // the service starts the agent, outside the bridge's tree
	l, err := start(Launch{Command: []string{bridge, BridgeCommand}, Folder: launch.Folder, Env: launch.Env, Task: launch.Task})
	if err != nil {
		return nil, refusal(wire.TransportNSXPC, fmt.Errorf("its bridge cannot run: %w", err))
	}
	l.bridged = true
	ctx, cancel := context.WithTimeout(ctx, proofTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, l.Close)
	in := bufio.NewReader(l.Reader)
	first, err := in.ReadSlice('\n')
	if !stop() || err != nil {
		return nil, refusal(wire.TransportNSXPC, fmt.Errorf("no proof of it came (%s)", l.Ending()))
	}
	// The launch holds the environment, so nothing unproven gets it.
	err = checkProof(first, l.process.PID)
	if err == nil {
		err = json.NewEncoder(l).Encode(launch)
	}
	if err != nil {
		l.Close()
		return nil, refusal(wire.TransportNSXPC, err)
	}
	l.Reader = in
	return l, nil
}

func checkProof(frame []byte, bridge int) error {
	var p proof
	switch host := os.Getpid(); {
	case json.Unmarshal(frame, &p) != nil || p.Transport != wire.TransportNSXPC:
		return errors.New("the first frame is no proof of it")
	case p.Bridge != bridge || p.Service <= 0 || p.Service == bridge || p.Service == host:
		return fmt.Errorf("its proof does not name three processes (host %d, bridge %d, service %d)", host, p.Bridge, p.Service)
	}
	return nil
}

// Bridge is the whole life of a bridge process: it relays frames between its
// standard streams and the service, says why that ended, and exits.
func Bridge(service Pipe) {
	go func() {
		// The first message is what makes launchd start the service.
		err := sendJSON(service, proof{Bridge: os.Getpid()})
		if err == nil {
			err = sendLines(service, os.Stdin)
		}
		if err != nil || service.Send(nil) != nil {
			_ = service.Close()
		}
	}()
	for {
		frame, err := service.Receive()
		if err == nil {
			_, err = os.Stdout.Write(append(frame, '\n'))
		}
		if err != nil {
			if !errors.As(err, new(Failure)) {
				err = fmt.Errorf("the connection to the NSXPC service was lost: %w", err)
			}
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}

func sendJSON(p Pipe, value any) error {
	frame, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return p.Send(frame)
}

// sendLines sends each line that is not empty as a frame, to the end of r.
func sendLines(p Pipe, r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 32<<10), rpc.MaxLine)
	for lines.Scan() {
		if len(lines.Bytes()) == 0 {
			continue
		}
		if err := p.Send(lines.Bytes()); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return rpc.ErrTooLong
	}
	return nil
}
