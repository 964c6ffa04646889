package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"taskhost/eventlog/json"
	"taskhost/host/config"
	"taskhost/host/ipc"
	"taskhost/host/wire"
)

// greetingMark starts the relay's first line, which goes on with a [greeting].
const greetingMark = "taskhost-relay "

// heartbeatInterval is how long the relay stays silent before it sends an empty line.
const heartbeatInterval = 2 * time.Second

type greeting struct {
	Home   string `json:"home,omitempty"`
	NoHost bool   `json:"no_host,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Relay joins a client on in and out to the host of env's profile, until either hangs up.
// It starts a host if there is none and start is set.
func Relay(ctx context.Context, in io.Reader, out io.Writer, env config.Env, start bool) error {
	var spawn ipc.Spawner
	if start {
		spawn = ipc.Spawn(env.Get)
	}
	var socket net.Conn
	profile, err := ipc.FindProfile(env.Get)
	if err == nil {
		socket, err = ipc.Connect(ctx, profile, spawn)
	}
	hello := greeting{NoHost: errors.Is(err, ipc.ErrNoHost)}
	hello.Home, _ = os.UserHomeDir() // Without one, a new task has to name its folder.
	if err != nil {
		hello.Error = err.Error()
		return greet(out, hello)
	}
	defer socket.Close()
	if err := greet(out, hello); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	go func() {
		defer socket.Close()
		// The client has gone however this ends, and closing the socket tells the host.
		_ = passRequests(socket, in, func(r *wire.HelloRequest) {
			r.Profile, r.Env, r.LoginPath = profile.Data, env.WithInherited(), true
		})
	}()
	return passAnswers(out, socket)
}

func greet(out io.Writer, hello greeting) error {
	text, err := json.Marshal(hello)
	if err == nil {
		// The first newline ends a line that a login script may have left open.
		_, err = fmt.Fprintf(out, "\n%s%s\n", greetingMark, text)
	}
	return err
}

// passRequests copies a client's lines to the host, after letting amend change its hello.
func passRequests(host io.Writer, client io.Reader, amend func(*wire.HelloRequest)) error {
	lines := bufio.NewReader(client)
	for greeted := false; !greeted; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return err
		}
		var message struct {
			Version string            `json:"jsonrpc"`
			ID      json.RawMessage   `json:"id"`
			Method  string            `json:"method"`
			Params  wire.HelloRequest `json:"params"`
		}
		greeted = json.Unmarshal(line, &message) == nil && message.Method == wire.Hello.Name
		if greeted {
			amend(&message.Params)
			line, err = json.Marshal(message)
			if err != nil {
				return err
			}
			line = append(line, '\n')
		}
		if _, err := host.Write(line); err != nil {
			return err
		}
	}
	_, err := lines.WriteTo(host)
	return err
}

// passAnswers copies the host's lines to the client, and fills each silence between two of them with heartbeats.
func passAnswers(client io.Writer, host net.Conn) error {
	buffer := make([]byte, 64<<10)
	for betweenLines := true; ; {
		_ = host.SetReadDeadline(time.Now().Add(heartbeatInterval)) // If the socket is closed, the read says so.
		n, err := host.Read(buffer)
		chunk := buffer[:n]
		timeout, _ := errors.AsType[net.Error](err)
		switch {
		case n > 0:
			betweenLines = chunk[n-1] == '\n'
		case timeout == nil || !timeout.Timeout():
			return nil // The host has hung up, or the client has.
		case betweenLines:
			chunk = []byte("\n")
		}
		if _, err := client.Write(chunk); err != nil {
			return err
		}
	}
}
