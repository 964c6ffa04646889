package host

import (
	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/loginpath"
)

// sender is what a run needs to know of the client that sent its message. It
// outlives that client, but is never stored.
type sender struct {
	host       *Host
	epoch      *accountEpoch
	by         event.Actor
	env        config.Env
	login      *loginpath.Lookup // nil unless the client wants the login shell's PATH
	unattended bool
	origin     *origin     // set if a task started the client
	parent     *workerSlot // set if the sender is a task that delegates
}

// caller returns the sender's environment, config and credentials. It waits for the login shell's PATH.
func (s *sender) caller() (config.Caller, error) {
	if s.login != nil {
		s.login.Wait()
	}
	return s.callerNow()
}

// callerNow is like caller but never waits, so the PATH may lack the login shell's folders.
func (s *sender) callerNow() (config.Caller, error) {
	h := s.host
	conf, err := h.config.Current()
	if err != nil {
		return config.Caller{}, invalid(err)
	}
	caller := config.Caller{
		Env:         s.env,
		Config:      conf,
		Credentials: h.accounts.read().Accounts[s.epoch.account],
		DataDir:     h.opts.Profile.Data,
		ConfigDir:   h.opts.Profile.Config,
	}
	if s.login != nil {
		caller.Env = s.login.Apply(s.env)
	}
	return caller, nil
}
