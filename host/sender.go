package host

import (
	"io/fs"
	"os"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/config"
)

// sender is what a run needs of the client that sent its message. It outlives
// the connection, and only in memory.
type sender struct {
	host       *Host
	era        *era
	by         event.Actor
	env        config.Env
	login      *loginLookup // nil unless the client wants the login shell's PATH
	unattended bool
	parent     *seat // set if the sender is a task that delegates
}

func (h *Host) newSender(c *connection) *sender {
	s := &sender{
		host: h, era: c.era, by: event.Actor{Client: c.hello.Name, PID: c.pid},
		env: config.Env(c.hello.Env).Without(), unattended: c.hello.Answers.Unattended,
	}
	if c.hello.LoginPath {
		s.login = h.loginPaths.lookUp(h, s.env)
	}
	return s
}

// caller returns the sender's view of the config and the credentials, waiting for the login shell's PATH.
func (s *sender) caller() (config.Caller, error) {
	if s.login != nil {
		signal(s.login.wanted)
		<-s.login.done
	}
	return s.callerNow()
}

// callerNow is caller with the PATH as far as it is known.
func (s *sender) callerNow() (config.Caller, error) {
	h := s.host
	conf, err := h.config.current()
	if err != nil {
		return config.Caller{}, invalid(err)
	}
	h.mu.Lock()
	keys := h.book.Accounts[s.era.account]
	h.mu.Unlock()
	caller := config.Caller{Env: s.env, Config: conf, Credentials: keys, DataDir: h.opts.Profile.Data, ConfigDir: h.opts.Profile.Config}
	if s.login != nil && s.login.finished() {
		caller.Env = s.env.With(map[string]string{"PATH": s.login.path})
	}
	return caller, nil
}

// loginDelay keeps the login shell from competing with an editor's start-up, unless it is wanted sooner.
const loginDelay = 100 * time.Millisecond

// maxLoginPaths bounds the answers that are remembered.
const maxLoginPaths = 64

// loginPaths asks the login shell once for each distinct environment. It is guarded by the host's lock.
type loginPaths map[[3]string]*loginLookup

type loginLookup struct {
	wanted, done chan struct{}
	path         string
}

func (l *loginLookup) finished() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

func (p *loginPaths) lookUp(h *Host, env config.Env) *loginLookup {
	key := [3]string{env.Get("SHELL"), env.Get("HOME"), env.Get("PATH")}
	if l := (*p)[key]; l != nil {
		return l
	}
	if *p == nil || len(*p) >= maxLoginPaths {
		*p = loginPaths{}
	}
	l := &loginLookup{wanted: make(chan struct{}, 1), done: make(chan struct{})}
	(*p)[key] = l
	h.goroutines.Go(func() {
		defer close(l.done)
		select {
		case <-l.wanted:
		case <-time.After(loginDelay):
		case <-h.life.Done():
		}
		l.path = loginPath(h.life, env)
	})
	return l
}

// configFile rereads config.toml when it has changed.
type configFile struct {
	path string

	mu     sync.Mutex
	loaded *config.Config
	from   fs.FileInfo // nil if there was no file
}

func (f *configFile) current() (*config.Config, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	info, _ := os.Stat(f.path) // Load reports any error that matters
	same := info == nil && f.from == nil ||
		info != nil && f.from != nil && info.ModTime().Equal(f.from.ModTime()) && info.Size() == f.from.Size()
	if f.loaded == nil || !same {
		var err error
		f.from = info
		f.loaded, err = config.Load(f.path)
		if err != nil {
			return nil, err
		}
	}
	return f.loaded, nil
}
