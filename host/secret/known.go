package secret

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"sync"

	"github.com/natefinch/atomic"

	"taskhost/host/account"
	"taskhost/host/config"
	"taskhost/host/safefile"
	"taskhost/projections"
)

// Known returns the mask for every secret that the host can know of in a task.
func Known(caller config.Caller, task *projections.State) Mask {
	dotenvs := WatchDotenvs(task)
	dotenvs.Search()
	return dotenvs.AddTo(Of(caller))
}

// Of returns the mask for the secrets in a caller's environment and config, and for the keys of every account.
func Of(caller config.Caller) Mask {
	m := Mask{salt: sync.OnceValue(func() string { return loadSalt(caller.DataDir) })}
	for _, stored := range caller.Credentials {
		m = m.With(stored.Key)
	}
	if caller.DataDir != "" {
		book, _ := account.Load(caller.DataDir) // the host reports a damaged file
		for _, keys := range book.Accounts {
			for _, stored := range keys {
				m = m.With(stored.Key).withURL("", stored.URL)
			}
		}
	}
	logins, _ := account.LoadLogins(caller.DataDir) // An MCP server that needs them reports a damaged file.
	for _, login := range logins {
		m = m.With(login.AccessToken).With(login.RefreshToken).With(login.ClientSecret)
	}
	m = m.WithEnv(caller.Env)
	if caller.Config == nil {
		return m
	}
	for _, name := range caller.Config.KeyVariables() {
		m = m.With(caller.Env.Get(name))
	}
	for _, provider := range caller.Config.Providers {
		m = m.WithConfigured(provider.Headers).withURL("", provider.URL)
	}
	for _, agent := range caller.Config.Agents {
		m = m.WithConfigured(agent.Env).withArguments(agent.Command)
	}
	return m.WithServers(caller.Config.MCP)
}

// WithEnv returns a mask that also hides the secrets in an environment.
func (m Mask) WithEnv(env config.Env) Mask {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		m = m.WithNamed(name, value)
	}
	return m
}

// WithServers returns a mask that also hides the credentials of MCP servers.
func (m Mask) WithServers(servers map[string]config.MCPServer) Mask {
	for _, server := range servers {
		m = m.WithConfigured(server.Env).WithConfigured(server.Headers).withArguments(server.Command)
		m = m.withURL("token", server.URL) // some servers take their token as part of the path
	}
	return m
}

// withArguments hides the secrets in a command line, written as "--token=VALUE" or "--token VALUE".
func (m Mask) withArguments(command []string) Mask {
	flag := ""
	for _, word := range command {
		if !strings.HasPrefix(word, "-") {
			m = m.WithNamed(flag, word)
			flag = ""
		} else if name, value, joined := strings.Cut(word, "="); joined {
			m = m.WithNamed(name, value)
			flag = ""
		} else {
			flag = word
		}
	}
	return m
}

// creatingSalt is enough, since one host owns a profile.
var creatingSalt sync.Mutex

// loadSalt returns the profile's salt, which it creates on first use. If that
// cannot be stored, secrets are still masked, but a later host cannot restore them.
func loadSalt(dataDir string) string {
	if dataDir == "" {
		return rand.Text()
	}
	creatingSalt.Lock()
	defer creatingSalt.Unlock()
	path := filepath.Join(dataDir, "mask.salt")
	if stored, _ := safefile.ReadFile(path); len(stored) > 0 {
		return string(stored)
	}
	salt := rand.Text()
	_ = atomic.WriteFile(path, strings.NewReader(salt))
	return salt
}
