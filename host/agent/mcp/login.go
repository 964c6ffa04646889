package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"taskhost/host/account"
	"taskhost/host/config"
)

// Login is an OAuth login to a remote server, made in the person's browser.
type Login struct {
	Server config.MCPServer
	Folder string // where logins are stored
	HTTP   *http.Client
	// ClientID and ClientSecret are for a server at which a client has to be registered by hand.
	ClientID, ClientSecret string
	// Port is the loopback port that the browser is sent back to. Zero picks a free one.
	Port uint16
	// Show leads the person to the page where they log in.
	Show func(address string)
}

// Run waits for the person to log in, and stores the result.
func (l Login) Run(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(l.Port))))
	if err != nil {
		return err
	}
	defer listener.Close()
	var login account.Login
	settings := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: "http://" + listener.Addr().String() + "/callback", Client: l.HTTP, RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			return l.awaitBrowser(ctx, listener, args.URL)
		},
		NewTokenSource: func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			login = loginOf(client, token)
			return oauth2.StaticTokenSource(token), nil
		},
	}
	l.identify(settings)
	handler, err := auth.NewAuthorizationCodeHandler(settings)
	if err != nil {
		return err
	}
	request, challenge, err := l.challenge(ctx)
	if err != nil {
		return err
	}
	if err := handler.Authorize(ctx, request, &http.Response{StatusCode: http.StatusUnauthorized, Header: challenge, Body: http.NoBody}); err != nil {
		return err
	}
	return account.ChangeLogins(ctx, l.Folder, func(logins account.Logins) error {
		logins[l.Server.URL] = login
		return nil
	})
}

// identify says which client logs in: the one that the person registered, or else a new one.
func (l Login) identify(settings *auth.AuthorizationCodeHandlerConfig) {
	if l.ClientID == "" {
		settings.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "taskhost", RedirectURIs: []string{settings.RedirectURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return
	}
	settings.PreregisteredClient = &oauthex.ClientCredentials{ClientID: l.ClientID}
	if l.ClientSecret != "" {
		settings.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: l.ClientSecret}
	}
}

// challenge makes a request without a token, whose answer may say where to log in. Without that, the SDK looks in the usual places.
func (l Login) challenge(ctx context.Context) (*http.Request, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.Server.URL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := withHeaders(l.HTTP, l.Server.Headers, new(atomic.Bool)).Do(request)
	if err != nil {
		return nil, nil, err
	}
	return request, response.Header, response.Body.Close()
}

// awaitBrowser shows the login page and waits for the browser to come back with a code.
func (l Login) awaitBrowser(ctx context.Context, listener net.Listener, address string) (*auth.AuthorizationResult, error) {
	page, err := url.Parse(address)
	if err != nil || config.CheckURL(address) != nil {
		return nil, errors.New("the server's login page has no http or https URL")
	}
	answers := make(chan url.Values, 1)
	web := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Any web page can reach this port, so a request without the secret state must not end the wait.
		if r.URL.Query().Get("state") != page.Query().Get("state") {
			http.NotFound(w, r)
			return
		}
		const done = "You can close this page and go back to the terminal.\n"
		w.Header().Set("Content-Length", strconv.Itoa(len(done)))
		io.WriteString(w, done)
		_ = http.NewResponseController(w).Flush()
		select {
		case answers <- r.URL.Query():
		default:
		}
	})}
	defer web.Close()
	go func() { _ = web.Serve(listener) }()
	l.Show(address)
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case answer := <-answers:
		if problem := cmp.Or(answer.Get("error_description"), answer.Get("error")); problem != "" {
			return nil, fmt.Errorf("the login was refused: %s", problem)
		}
		return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
	}
}

// Logout forgets the login for a server's URL, and reports whether there was one.
func Logout(ctx context.Context, folder, address string) (found bool, err error) {
	err = account.ChangeLogins(ctx, folder, func(logins account.Logins) error {
		_, found = logins[address]
		delete(logins, address)
		return nil
	})
	return found, err
}
