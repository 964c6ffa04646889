package account

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"taskhost/eventlog/json"
	"taskhost/host/safefile"
)

const loginsFile = "mcp-logins.json"

// Login is an OAuth grant for an MCP server, with what it takes to renew it.
type Login struct {
	AccessToken  string    `json:"access_token"`
	RefreshToken string    `json:"refresh_token,omitempty"`
	Expiry       time.Time `json:"expiry,omitzero"`

	TokenURL     string `json:"token_url"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret,omitempty"`
	AuthStyle    int    `json:"auth_style,omitempty"` // an oauth2.AuthStyle
}

// Logins are a profile's logins by the URL of their server, so a token goes to no other address.
type Logins map[string]Login

// LoadLogins reads the logins in a profile's data folder.
func LoadLogins(folder string) (Logins, error) {
	logins, path := Logins{}, filepath.Join(folder, loginsFile)
	if folder == "" {
		return logins, nil
	}
	text, err := safefile.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return logins, nil
	case err == nil && (json.Unmarshal(text, &logins) != nil || logins == nil):
		// The decoder's message could quote a token.
		return nil, fmt.Errorf("%s is damaged; remove it and log in again", path)
	}
	return logins, err
}

// ChangeLogins lets change alter the logins, and saves them unless it fails. Changes take turns, across
// processes too, because a refresh token may be good for only one use.
func ChangeLogins(ctx context.Context, folder string, change func(Logins) error) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(folder, loginsFile+".lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	logins, err := LoadLogins(folder)
	if err != nil {
		return err
	}
	if err := change(logins); err != nil {
		return err
	}
	text, err := json.MarshalIndent(logins)
	if err != nil {
		return err
	}
	return atomic.WriteFile(filepath.Join(folder, loginsFile), bytes.NewReader(text))
}
