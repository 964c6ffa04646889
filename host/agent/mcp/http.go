package mcp

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func (s *server) dialHTTP() (*link, error) {
	shared, err := s.pool.HTTP(s.spec.Base)
	if err != nil {
		return nil, err
	}
	transport := &sdk.StreamableClientTransport{Endpoint: s.spec.URL, HTTPClient: withHeaders(shared, s.spec.Headers, &s.sessionDenied)}
	isAuthorization := func(name string) bool { return strings.EqualFold(name, "Authorization") }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(s.spec.Headers)), isAuthorization) {
		transport.OAuthHandler = &storedLogin{server: s, client: shared}
	}
	return &link{transport: transport, explain: s.withoutURL, close: func() {}}, nil
}

// withoutURL keeps the server's address, which often holds a token, out of the log.
func (s *server) withoutURL(err error) error {
	if s.spec.URL == "" || !strings.Contains(err.Error(), s.spec.URL) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), s.spec.URL, "its url"))
}

func withHeaders(client *http.Client, headers map[string]string, denied *atomic.Bool) *http.Client {
	return &http.Client{Transport: &serverTransport{client.Transport, headers, denied}, CheckRedirect: client.CheckRedirect}
}

// serverTransport adds a server's headers to its requests, and notices a request that is turned away.
type serverTransport struct {
	base    http.RoundTripper
	headers map[string]string
	denied  *atomic.Bool // set when the server denies the session
}

func (t *serverTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range t.headers {
		req.Header.Set(name, value)
	}
	response, err := t.base.RoundTrip(req)
	if err != nil || req.Header.Get("Mcp-Session-Id") == "" || !deniesSession(response) {
		return response, err
	}
	t.denied.Store(true)
	// A GET resumes the answer to a request that the server has already taken.
	if turnedAway, ok := req.Context().Value(turnedAwayKey{}).(*atomic.Bool); ok && req.Method == http.MethodPost {
		turnedAway.Store(true)
	}
	return response, nil
}

// deniesSession reports whether a response says that the session is unknown.
// The protocol's status for that is 404, but many servers answer 400 and say so in words.
func deniesSession(response *http.Response) bool {
	if response.StatusCode != http.StatusBadRequest {
		return response.StatusCode == http.StatusNotFound
	}
	said, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // What could not be read says nothing.
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(said))
	said = bytes.ToLower(said)
	return bytes.Contains(said, []byte("session")) || bytes.Contains(said, []byte("not initialized"))
}
