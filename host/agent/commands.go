package agent

import (
	"taskhost/eventlog/event"
	"taskhost/host/agent/guide"
	"taskhost/host/config"
)

// Commands implements [engine.Commander]. The host refuses a slash command that is neither here nor in the task's log.
func (*Engine) Commands(caller config.Caller, folder string) []event.Command {
	return commandsOf(guide.Read(placesOf(caller, folder)), nil)
}

func placesOf(caller config.Caller, folder string) guide.Places {
	return guide.Places{Folder: folder, Profile: caller.ConfigDir, Home: caller.Env.Home()}
}
