package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"taskhost/eventlog/json"
	"taskhost/host/sandbox/proc"
	"taskhost/host/tools"
)

// link is the way to one server.
type link struct {
	transport sdk.Transport
	explain   func(error) error // adds what the link knows about a failure
	close     func()
}

func (s *server) dial() (*link, error) {
	if s.spec.URL != "" {
		return s.dialHTTP()
	}
	stderr := tools.NewOutput(s.pool.Mask(), tools.Bounds{Tail: 1 << 10}, nil)
	p, err := proc.Start(s.ctx, proc.Command{
		Args: s.spec.Command, Dir: s.spec.Folder, Env: s.spec.Base.With(s.spec.Env), Stderr: stderr, Piped: true, Task: s.pool.Task,
	})
	if err != nil {
		return nil, err
	}
	return &link{
		transport: &sdk.IOTransport{Reader: newFrames(p.Stdout), Writer: p.Stdin},
		explain: func(err error) error {
			select {
			case <-p.Exited():
				err = fmt.Errorf("it ended (%w)", p.Exit())
			case <-time.After(proc.Grace):
			}
			p.Kill()
			stderr.Close()
			if said, _ := stderr.Tail(); strings.TrimSpace(said) != "" {
				return fmt.Errorf("%w:\n%s", err, strings.TrimSpace(said))
			}
			return err
		},
		close: func() {
			p.Kill()
			_, _ = p.Stdin.Close(), p.Stdout.Close()
		},
	}, nil
}

// maxLine bounds a line of a server's output. The SDK has a lower limit for a message.
const maxLine = 64 << 20

// frames passes on the lines that are JSON-RPC messages. Servers print banners
// and JSON logs among them, any one of which would end the SDK's connection.
type frames struct {
	io.Closer
	lines  *bufio.Scanner
	unread []byte
}

func newFrames(output io.ReadCloser) *frames {
	f := &frames{Closer: output, lines: bufio.NewScanner(output)}
	f.lines.Buffer(nil, maxLine)
	return f
}

func (f *frames) Read(p []byte) (int, error) {
	for len(f.unread) == 0 {
		if !f.lines.Scan() {
			return 0, cmp.Or(f.lines.Err(), io.EOF)
		}
		line := bytes.TrimSpace(f.lines.Bytes())
		if _, err := jsonrpc.DecodeMessage(line); err == nil && json.Valid(line) {
			f.unread = append(slices.Clip(line), '\n')
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}
