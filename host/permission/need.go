package permission

import (
	"cmp"
	"strings"

	"taskhost/host/workspace/files"
)

// Need is one thing that an action needs permission for. Set one of its first six fields.
type Need struct {
	Read, Write *files.File
	// Command is a shell script. [Script] makes one from a program and its arguments.
	Command string
	// Tool names a tool that acts elsewhere, such as an MCP server's.
	Tool string
	// Host is a name that a sandboxed command wants to connect to.
	Host string
	// Other is an external agent's own account of an action that is none of the above. No grant covers it.
	Other string

	// Unsandboxed says that the Command is to run outside the sandbox, and Reason is the model's case for that.
	Unsandboxed bool
	Reason      string
	// Hidden says that the sandbox would hide the file, as it does a store of credentials.
	Hidden bool
	// Harmless says that the Other action changes nothing.
	Harmless bool
	// Runs says that the Other action is a command whose script is not known.
	Runs bool
	// Approved says that this was just allowed in answer to an external agent's
	// own request. The fence and read-only mode still apply.
	Approved bool
}

// IsFree reports whether the need is met in every situation, as the zero Need is.
func (n Need) IsFree() bool {
	if n.Read != nil {
		return !n.Read.Outside
	}
	return n.Write == nil && n.Command == "" && n.Tool == "" && n.Host == "" && n.Other == ""
}

func (n Need) file() *files.File { return cmp.Or(n.Write, n.Read) }

func (n Need) onlyReads() bool { return n.Read != nil || n.Host != "" || n.Harmless }

// Grant returns the narrowest grant that meets the need, if one can.
func (n Need) Grant(project string) (g Grant, grantable bool) {
	g = Grant{Project: project}
	switch {
	case n.file() != nil && n.file().InProfile:
		return g, false // the grants themselves are kept there
	case n.Write != nil:
		g.Kind, g.Rule = GrantWrite, n.Write.Name
	case n.Read != nil:
		g.Kind, g.Rule = GrantRead, n.Read.Name
	case n.Command != "":
		g.Kind, g.Rule = GrantCommand, canonical(n.Command)
	case n.Tool != "":
		g.Kind, g.Rule = GrantTool, n.Tool
	case n.Host != "":
		g.Kind, g.Rule = GrantHost, n.Host
	}
	return g, g.Kind != "" && !strings.HasPrefix(n.Host, "*") && len(g.Rule) <= maxRule
}

// Question puts the need to a person.
func (n Need) Question() string {
	f, verb := n.file(), "Change "
	if n.Write == nil {
		verb = "Read "
	}
	switch {
	case n.Command != "" && n.Unsandboxed:
		question := "Run `" + n.Command + "` outside the sandbox?"
		if n.Reason != "" {
			question += "\nThe model's reason: " + n.Reason
		}
		return question
	case n.Host != "":
		return "Let sandboxed commands connect to " + n.Host + "?"
	case n.Command != "":
		return "Run `" + n.Command + "`?"
	case f == nil:
		return "Use " + cmp.Or(n.Tool, n.Other) + "?"
	case f.InProfile:
		return verb + f.Name + "? It is part of taskhost's own profile."
	case n.Hidden:
		return verb + f.Name + "? It may hold credentials, and counts as outside the task's folders."
	case f.Outside:
		return verb + f.Name + "? It is outside the task's folders."
	case f.RunsCommands:
		return verb + f.Name + "? Other programs take commands from it."
	}
	return verb + f.Name + "?"
}
