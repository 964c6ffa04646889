package tools

import (
	"fmt"
	"runtime"
	"strings"

	"taskhost/eventlog/event"
)

// Powers is what a model needs to know of what it may do.
type Powers struct {
	// Mode is edit also for a task in ask mode whose project has a grant for edits.
	Mode event.Mode
	// Sandboxed says that commands run in the sandbox without a question. In edit
	// mode that holds only if the machine can enforce it: the first request does not wait for the probe.
	Sandboxed  bool
	Unattended bool
}

// Powers returns the task's powers as they are now.
func (b *Box) Powers() Powers {
	s, _ := b.situation() // a call reports grants that cannot be read
	p := Powers{Mode: s.Mode, Unattended: b.task.State().Options.IsUnattended()}
	switch {
	case s.Mode == event.ModeReadOnly:
		p.Sandboxed = withSandbox(s).CanSandboxReadOnly
	case s.AllowsEdits():
		s.CanSandbox = runtime.GOOS != "windows"
		p.Mode, p.Sandboxed = event.ModeEdit, s.SandboxesCommands()
	}
	return p
}

// Offers reports whether to offer a tool to the model. A tool is left out if every call of it would be refused.
func (p Powers) Offers(tool *Tool) bool {
	switch {
	case tool.Name == "ask":
		return !p.Unattended
	case p.Mode != event.ModeReadOnly:
		return true
	case tool.Name == "bash" || tool.Name == "job":
		return p.Sandboxed
	}
	return tool.Name != "write" && tool.Name != "edit" && !strings.HasPrefix(tool.Name, "mcp__")
}

const sandboxRules = "In the sandbox they can read everything but credentials, and %s. " +
	"Use $TMPDIR, not /tmp. Their localhost is their own, and is shared by this task's commands. " +
	"They reach the network only by HTTP and HTTPS, and a new host needs the user's yes."

// Prompt returns the part of the system prompt that tells the model its powers.
func (p Powers) Prompt() string {
	lines := []string{"Your mode is " + string(p.Mode) + ", and only the user can change it."}
	switch {
	case p.Mode == event.ModeReadOnly && p.Sandboxed:
		lines = append(lines, "You cannot change files. Commands run in a sandbox without asking.",
			fmt.Sprintf(sandboxRules, "write only $TMPDIR and build caches"))
	case p.Mode == event.ModeReadOnly:
		lines = append(lines, "You cannot change files or run commands. Describe the changes that you would make.")
	case p.Mode == event.ModeEdit && p.Sandboxed:
		lines = append(lines, "You may change files in the task's folders. Commands run in a sandbox without asking; on a machine that has none, they ask.",
			fmt.Sprintf(sandboxRules, "write the task's folders (but not .git), $TMPDIR and build caches"),
			"A command that needs more, such as `git commit`, takes \"sandbox\": false and a \"reason\", which asks the user.")
	case p.Mode == event.ModeEdit:
		lines = append(lines, "You may change files in the task's folders. The user is asked before a command that does more than read them.")
	case p.Mode == event.ModeAuto:
		lines = append(lines, "Nothing asks for permission, and commands are not sandboxed, so take care with what cannot be undone.")
	default:
		lines = append(lines, "The user is asked before each change, and before a command that does more than read the task's folders. "+
			"Make the call: do not ask first in words.")
	}
	if p.Unattended {
		lines = append(lines, "You work unattended: whatever would ask the user is refused at once. "+
			"Decide by yourself, do all that you can, and end by saying what you could not do.")
	}
	return strings.Join(lines, "\n") + "\n"
}
