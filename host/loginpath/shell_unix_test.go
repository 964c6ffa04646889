//go:build unix

package loginpath

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"taskhost/host/config"
)

func TestLoginPath(t *testing.T) {
	const bare = "/usr/bin:/bin"
	for name, c := range map[string]struct {
		profile, want string
		limit         time.Duration
	}{
		"added":  {"PATH='/opt/my tools:/bin:relative:/opt/my tools'", bare + ":/opt/my tools", time.Minute},
		"noisy":  {"echo PATH=/wrong; echo oops >&2; read answer; printf 'no newline'; PATH=/opt/x", bare + ":/opt/x", time.Minute},
		"daemon": {"(while echo; do sleep 0.1; done) & PATH=/opt/x", bare + ":/opt/x", time.Minute},
		"exits":  {"exit 1", bare, time.Minute},
		"hangs":  {"sleep 600", bare, 100 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			if err := os.WriteFile(filepath.Join(home, ".profile"), []byte(c.profile+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), c.limit)
			defer cancel()
			if got := extend(ctx, config.Env{"HOME=" + home, "SHELL=/bin/sh", "PATH=" + bare}); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
