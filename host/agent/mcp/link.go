package mcp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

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
		transport: &sdk.IOTransport{Reader: &frames{Closer: p.Stdout, lines: bufio.NewReader(p.Stdout)}, Writer: p.Stdin},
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

// frames passes on the lines that can be messages. Servers print banners among
// them, any one of which would end the SDK's connection.
type frames struct {
	io.Closer
	lines         *bufio.Reader
	unread        []byte
	inside, keeps bool // of the current line
}

func (f *frames) Read(p []byte) (int, error) {
	for len(f.unread) == 0 {
		chunk, err := f.lines.ReadSlice('\n')
		if len(chunk) == 0 {
			return 0, err
		}
		if !f.inside {
			f.keeps = chunk[0] == '{'
		}
		f.inside = errors.Is(err, bufio.ErrBufferFull)
		if f.keeps {
			f.unread = chunk
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (s *server) dialHTTP() (*link, error) {
	shared, err := s.pool.HTTP(s.spec.Base)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: &headerTransport{shared.Transport, s.spec.Headers}, CheckRedirect: shared.CheckRedirect}
	return &link{
		transport: &sdk.StreamableClientTransport{Endpoint: s.spec.URL, HTTPClient: client},
		explain:   s.withoutURL,
		close:     func() {},
	}, nil
}

// withoutURL keeps the server's address, which often holds a token, out of the log.
func (s *server) withoutURL(err error) error {
	if s.spec.URL == "" {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), s.spec.URL, "its url"))
}

// headerTransport adds a server's headers to its requests.
type headerTransport struct {
	base    http.RoundTripper
	headers map[string]string
}

func (s *headerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range s.headers {
		req.Header.Set(name, value)
	}
	return s.base.RoundTrip(req)
}
