package account

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"taskhost/host/jsonfile"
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
	const advice = "remove it and log in again"
	if err := jsonfile.Load(path, &logins, advice); err != nil {
		return nil, err
	}
	if logins == nil { // The file holds "null".
		return nil, fmt.Errorf("%s is damaged; %s", path, advice)
	}
	return logins, nil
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
	return jsonfile.Save(filepath.Join(folder, loginsFile), logins)
}
