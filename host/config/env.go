package config

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"strings"
)

// Env is a client's environment, as NAME=value entries. It is never stored or logged.
type Env []string

// Get returns the value of a variable, or "".
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if sets(entry, name) {
			return entry[len(name)+1:]
		}
	}
	return ""
}

// Without returns a copy of e that lacks the named variables. It is never nil,
// which os/exec would take to mean the host's own environment.
func (e Env) Without(names ...string) Env {
	return slices.DeleteFunc(append(Env{}, e...), func(entry string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return sets(entry, name) })
	})
}

// With returns a copy of e with these variables set.
func (e Env) With(values map[string]string) Env {
	names := slices.Sorted(maps.Keys(values))
	e = e.Without(names...)
	for _, name := range names {
		e = append(e, name+"="+values[name])
	}
	return e
}

func sets(entry, name string) bool {
	key, _, ok := strings.Cut(entry, "=")
	return ok && (key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name))
}

// Home returns the user's home folder, or "" if the environment names none.
func (e Env) Home() string { return cmp.Or(e.Get("HOME"), e.Get("USERPROFILE")) }
