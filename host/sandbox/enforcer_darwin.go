package sandbox

import (
	"context"
	"net"
	"slices"

	"taskhost/host/sandbox/proc"
)

// sharedLoopback says that macOS cannot give a task a loopback of its own.
const sharedLoopback = true

const sandboxExec = "/usr/bin/sandbox-exec"

func enforcers() []*enforcer {
	return []*enforcer{{name: "Seatbelt", level: Full, open: func(string) (cell, error) { return new(seatbelt), nil }}}
}

func cure() string {
	return "start the host outside any other sandbox, since Seatbelt cannot be nested, and check that " + sandboxExec + " exists"
}

func runHelper() {}

// seatbelt puts sandbox-exec in front of each command. The supervisor stays outside.
type seatbelt struct {
	pool  proc.Pool
	ports []int
}

func (s *seatbelt) starter(rules layout) func(context.Context, proc.Command) (*proc.Process, error) {
	args := seatbeltArgs(rules, s.ports)
	return func(ctx context.Context, c proc.Command) (*proc.Process, error) {
		if len(c.Args) > 0 {
			path, err := proc.LookPath(c.Args[0], c.Dir, c.Env)
			if err != nil {
				return nil, err
			}
			c.Args = slices.Concat([]string{sandboxExec}, args, []string{path}, c.Args[1:])
		}
		return s.pool.Start(ctx, c)
	}
}

func (s *seatbelt) listen(port int) (net.Listener, error) {
	if port != 0 {
		if !slices.Contains(s.ports, port) {
			s.ports = append(s.ports, port)
		}
		return nil, nil // commands reach the real port
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		s.ports = append(s.ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return listener, err
}

func (*seatbelt) overlay(string) string { return "" }
func (*seatbelt) refresh() bool         { return true }
func (s *seatbelt) close()              { s.pool.Close() }
