package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"

	"taskhost/host/config"
	"taskhost/host/workspace/files"
)

// cache is a folder that build tools expect to write.
type cache struct {
	variable string // moves it, if there is such a variable
	usual    string // its place otherwise, from the home folder
	part     string // the part that is written, if not all
	// downloads says that the cache holds downloads. Without an overlay it is left read-only, which serves better than an empty one.
	downloads bool
}

func knownCaches(env config.Env) []cache {
	goBuild := filepath.Join(cmp.Or(env.Get("XDG_CACHE_HOME"), ".cache"), "go-build")
	if runtime.GOOS == "darwin" {
		goBuild = "Library/Caches/go-build"
	}
	caches := []cache{
		{variable: "XDG_CACHE_HOME", usual: ".cache"}, // pip, uv, yarn, ccache and many more
		{variable: "GOCACHE", usual: goBuild},
		{variable: "GOPATH", usual: "go", part: "pkg", downloads: true},
		{variable: "npm_config_cache", usual: ".npm"},
		{variable: "CARGO_HOME", usual: ".cargo", downloads: true},
		{variable: "GRADLE_USER_HOME", usual: ".gradle", downloads: true},
		{usual: ".m2"}, {usual: ".local/share/pnpm/store"}, {usual: ".yarn/berry"}, {usual: ".bun/install/cache"}, {usual: ".nuget/packages"},
	}
	if env.Get("GOMODCACHE") != "" {
		caches = append(caches, cache{variable: "GOMODCACHE", downloads: true})
	}
	return caches
}

// folder returns where the cache is for a sender, or "" if it has no place.
func (c cache) folder(env config.Env) string {
	place := c.usual
	if moved := filepath.SplitList(env.Get(c.variable)); c.variable != "" && len(moved) > 0 {
		place = moved[0]
	}
	if !filepath.IsAbs(place) {
		place = filepath.Join(env.Get("HOME"), place)
	}
	if !filepath.IsAbs(place) {
		return ""
	}
	return filepath.Join(place, c.part)
}

// cachePlan is how commands with one environment get their caches.
type cachePlan struct {
	rules     layout
	variables map[string]string
}

// planCaches gives a task caches that it can write without changing the person's own.
//
// Where the enforcer can, a cache is covered by an overlay, so the task starts
// with all that is in it and keeps its changes to itself. Otherwise the cache's
// variable points to an empty folder of the task's.
func planCaches(p *Policy, private string, overlay func(folder string) (source string)) (cachePlan, error) {
	plan := cachePlan{rules: layout{{Path: private, Access: writable}}, variables: map[string]string{}}
	caches := knownCaches(p.Env)
	for _, folder := range p.expand(p.Agent.Caches) {
		caches = append(caches, cache{usual: folder})
	}
	for _, c := range caches {
		folder := c.folder(p.Env)
		_, err := os.Stat(folder)
		exists := err == nil
		folder = files.RealPath(folder)
		inTask := !p.ReadOnly && withinAny(files.RealPaths(p.Folders...), folder)
		if inTask || plan.rules.sorted().access(folder) == writable {
			continue
		}
		if exists && !p.Hides(folder) {
			if source := overlay(folder); source != "" {
				plan.rules = append(plan.rules, rule{Path: folder, Access: writable, Source: source})
				continue
			}
		}
		if c.variable != "" && (!exists || !c.downloads) {
			plan.variables[c.variable] = filepath.Join(private, c.variable)
		}
	}
	return plan, os.MkdirAll(private, 0o700)
}
