package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"taskhost/host/account"
)

const renewTimeout = 30 * time.Second

var errLoginNeeded = errors.New("it needs a login")

// storedLogin gives a server's requests the token that `taskhost mcp login` stored, and renews it.
// It never opens a browser, since nobody may be there. It reads the file each time, so a logout takes effect at once.
type storedLogin struct {
	server *server
	client *http.Client
}

// TokenSource implements the SDK's OAuthHandler.
func (l *storedLogin) TokenSource(context.Context) (oauth2.TokenSource, error) { return l, nil }

// Token returns nil if there is no login.
func (l *storedLogin) Token() (*oauth2.Token, error) {
	logins, err := account.LoadLogins(l.server.spec.Logins)
	login, found := logins[l.server.spec.URL]
	if !found {
		return nil, err
	}
	token := &oauth2.Token{AccessToken: login.AccessToken, Expiry: login.Expiry}
	if !token.Valid() && login.RefreshToken != "" {
		token.AccessToken, err = l.renew(login.AccessToken)
	}
	return token, err
}

// Authorize is called when the server has refused a request. If it succeeds, the SDK sends the request again.
func (l *storedLogin) Authorize(_ context.Context, req *http.Request, response *http.Response) error {
	_ = response.Body.Close()
	refused, hadToken := strings.CutPrefix(req.Header.Get("Authorization"), "Bearer ")
	switch {
	case response.StatusCode == http.StatusForbidden && !strings.Contains(response.Header.Get("WWW-Authenticate"), "insufficient_scope"):
		return errors.New("it answered 403 Forbidden")
	case response.StatusCode == http.StatusForbidden || !hadToken:
		return l.loginNeeded()
	}
	_, err := l.renew(refused)
	return err
}

func (l *storedLogin) loginNeeded() error {
	if l.server.spec.Lent {
		return fmt.Errorf("%w: run `taskhost mcp login URL` with its URL", errLoginNeeded)
	}
	return fmt.Errorf("%w: run `taskhost mcp login %s`", errLoginNeeded, l.server.name)
}

// renew replaces a stale access token and returns the new one. Another task may have done so already.
func (l *storedLogin) renew(stale string) (fresh string, err error) {
	// A cancel must not come between using up the refresh token and saving its successor.
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), oauth2.HTTPClient, l.client), renewTimeout)
	defer cancel()
	address := l.server.spec.URL
	err = account.ChangeLogins(ctx, l.server.spec.Logins, func(logins account.Logins) error {
		login, found := logins[address]
		if found && login.AccessToken != stale {
			fresh = login.AccessToken
			return nil
		}
		if login.RefreshToken == "" {
			return l.loginNeeded()
		}
		client := oauth2.Config{
			ClientID: login.ClientID, ClientSecret: login.ClientSecret,
			Endpoint: oauth2.Endpoint{TokenURL: login.TokenURL, AuthStyle: oauth2.AuthStyle(login.AuthStyle)},
		}
		token, err := client.TokenSource(ctx, &oauth2.Token{RefreshToken: login.RefreshToken}).Token()
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response.StatusCode < http.StatusInternalServerError {
			return l.loginNeeded()
		} else if err != nil {
			return fmt.Errorf("renewing its login: %w", err)
		}
		logins[address], fresh = loginOf(&client, token), token.AccessToken
		return nil
	})
	return fresh, err
}

func loginOf(client *oauth2.Config, token *oauth2.Token) account.Login {
	return account.Login{
		AccessToken: token.AccessToken, RefreshToken: token.RefreshToken, Expiry: token.Expiry,
		TokenURL: client.Endpoint.TokenURL, ClientID: client.ClientID, ClientSecret: client.ClientSecret, AuthStyle: int(client.Endpoint.AuthStyle),
	}
}
