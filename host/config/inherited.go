package config

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"taskhost/eventlog/json"
)

// InheritedVariable is the entry of an [Env] that holds its client's [Inherited], as JSON.
const InheritedVariable = "TASKHOST_INHERITED"

// Inherited is what a process passes to its children besides the environment.
// A run gets its sender's, and not that of whoever happened to start the host.
type Inherited struct {
	Umask  fs.FileMode      `json:"umask"`
	Nice   int              `json:"nice"`
	Limits map[string]Limit `json:"limits"` // by the names that prlimit uses
}

// Limit is a soft and a hard limit on a resource.
type Limit [2]uint64

// Inherited returns what the environment's client passes on, or nil if it did not say.
func (e Env) Inherited() *Inherited {
	var inherited *Inherited
	if json.Unmarshal([]byte(e.Get(InheritedVariable)), &inherited) != nil {
		return nil
	}
	return inherited
}

// WithInherited returns a copy of e that passes on what this process would.
func (e Env) WithInherited() Env {
	own := OwnInherited()
	if own == nil {
		return e
	}
	text, _ := json.Marshal(own) // it holds only numbers
	return e.With(map[string]string{InheritedVariable: string(text)})
}

// Umask returns the client's umask, or the usual one if it did not say.
func (e Env) Umask() fs.FileMode {
	if inherited := e.Inherited(); inherited != nil {
		return inherited.Umask & fs.ModePerm
	}
	return 0o022
}

// ample holds the limits that differ from one login to another, each with a value that is enough for any command.
var ample = map[string]uint64{"nofile": 4096, "nproc": 1024, "stack": 8 << 20, "core": 0}

// Restrictions says what this process cannot give the children of the environment's client. See [Inherited.Shortfall].
func (e Env) Restrictions() string {
	if os.Geteuid() == 0 {
		return ""
	}
	return OwnInherited().Shortfall(e.Inherited())
}

// Shortfall says what a process with these settings cannot give the children of
// one that wants others. Without privileges, a process can neither raise a hard
// limit nor become less nice. The result is "" if there is nothing.
func (i *Inherited) Shortfall(wanted *Inherited) string {
	if i == nil || wanted == nil {
		return ""
	}
	var found []string
	if i.Nice > max(wanted.Nice, 0) {
		found = append(found, fmt.Sprintf("niceness %d", i.Nice))
	}
	for _, name := range slices.Sorted(maps.Keys(i.Limits)) {
		hard := i.Limits[name][1]
		if enough, varies := ample[name]; hard < wanted.Limits[name][0] && (!varies || hard < enough) {
			found = append(found, fmt.Sprintf("%s limited to %d", name, hard))
		}
	}
	return strings.Join(found, ", ")
}
