package permission

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/files"
)

// maxRule is the most bytes in a grant, which a person must be able to read whole.
const maxRule = 1000

// The kinds of grant, and what their rules are.
const (
	GrantCommand = "command" // a shell script
	GrantPrefix  = "prefix"  // a command's first words; any literal arguments may follow
	GrantRead    = "read"    // an absolute path, with whatever lies below it
	GrantWrite   = "write"   // a file, from the task's folder or absolute
	GrantTool    = "tool"    // a tool's name
)

// Grant is a standing permission in one project.
type Grant struct {
	Project string `json:"project"`
	Kind    string `json:"kind"`
	Rule    string `json:"rule"`
}

// ID names the grant by its content.
func (g Grant) ID() string {
	return event.Hash([]byte(g.Project + "\x00" + g.Kind + "\x00" + g.Rule))[:10]
}

// String completes the sentence "Always allow ...".
func (g Grant) String() string {
	switch g.Kind {
	case GrantCommand:
		return "`" + g.Rule + "`"
	case GrantPrefix:
		return "`" + g.Rule + "` with any arguments"
	case GrantRead:
		if info, err := os.Stat(g.Rule); err == nil && info.IsDir() {
			return "reading everything in " + g.Rule
		}
		return "reading " + g.Rule
	case GrantWrite:
		return "changes to " + g.Rule
	}
	return g.Rule
}

// CommandGrant returns the grant of a script, or with prefix of a command's first words.
func CommandGrant(project, script string, prefix bool) (Grant, error) {
	g, grantable := Need{Command: script}.Grant(files.RealPath(project))
	switch {
	case strings.TrimSpace(script) == "":
		return g, errors.New("the command is empty")
	case strings.ContainsRune(script, 0):
		return g, errors.New("the command contains a NUL")
	case !grantable:
		return g, fmt.Errorf("a grant can be at most %d bytes", maxRule)
	case prefix && len(plainCommands(script)) != 1:
		return g, fmt.Errorf("%q is not one command of plain words, so it cannot be a prefix", script)
	case prefix:
		g.Kind = GrantPrefix
	}
	return g, nil
}

func (g Grant) coversRead(wanted Grant) bool {
	_, below := files.Below(g.Rule, wanted.Rule)
	return g.Kind == GrantRead && wanted.Kind == GrantRead && below
}
