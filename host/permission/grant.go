package permission

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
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
	GrantHost    = "host"    // a name that sandboxed commands may connect to; see [HostGrant]
	GrantProject = "project" // one of the two rules below
)

// The rules of a project grant, which gives tasks in ask mode what edit mode allows.
const (
	RuleEdits            = "edits"
	RuleEditsAndCommands = "edits and sandboxed commands"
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
	case GrantHost:
		return "connections to " + g.Rule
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
	case prefix && singleCommand(script) == nil:
		return g, fmt.Errorf("%q is not one command of plain words, so it cannot be a prefix", script)
	case prefix:
		g.Kind = GrantPrefix
	}
	return g, nil
}

// HostGrant returns the grant of a host: "NAME" for ports 80 and 443, or
// "NAME:PORT". A name that starts with "*." stands for all the names below it.
func HostGrant(project, host string) (Grant, error) {
	host = strings.ToLower(host)
	for _, usual := range []string{":80", ":443"} {
		host = strings.TrimSuffix(host, usual)
	}
	g := Grant{Project: files.RealPath(project), Kind: GrantHost, Rule: strings.TrimSuffix(host, ".")}
	name := strings.TrimPrefix(g.Rule, "*.")
	address, err := url.Parse("//" + name)
	if err != nil || address.Hostname() == "" || address.Host != name || strings.Contains(name, "*") || len(name) > maxRule {
		return g, fmt.Errorf("%.80q is not a host; write a name such as proxy.golang.org, *.example.com or example.com:8443", host)
	}
	return g, nil
}

// covers reports whether g is the same as wanted, or wider. Scripts are matched by [Situation.ungranted].
func (g Grant) covers(wanted Grant) bool {
	switch {
	case g.Kind != wanted.Kind:
		return false
	case g.Kind == GrantRead:
		_, below := files.Below(g.Rule, wanted.Rule)
		return below
	case g.Kind == GrantHost && strings.HasPrefix(g.Rule, "*."):
		return strings.HasSuffix(wanted.Rule, g.Rule[1:])
	}
	return g.Rule == wanted.Rule
}

func (g Grant) coversCommand(c command) bool {
	if g.Kind != GrantCommand && g.Kind != GrantPrefix || c.globs != nil {
		return false
	}
	rule, words := singleCommand(g.Rule), c.words
	if g.Kind == GrantPrefix {
		words = words[:min(len(words), len(rule))]
	}
	return rule != nil && slices.Equal(words, rule)
}

// singleCommand returns the words of a script that is one command of literal words, and otherwise nil.
func singleCommand(script string) []string {
	found := plainCommands(script)
	if len(found) != 1 || found[0].globs != nil {
		return nil
	}
	return found[0].words
}
