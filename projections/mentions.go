package projections

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var mention = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[\s(])@(?:"([^"\n]+)"|([^\s"]+))`) })

// Mentions returns the paths that typed text names as @path or @"a path", each
// once. Whether one is a file, and where its sentence ends, is left to the host.
func Mentions(typed string) (paths []string) {
	const most = 64
	if !strings.Contains(typed, "@") {
		return nil
	}
	for _, match := range mention().FindAllStringSubmatch(typed, most) {
		if path := cmp.Or(match[1], match[2]); !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Mention returns how a path is typed so that [Mentions] finds it.
func Mention(path string) string {
	if strings.ContainsAny(path, " \t") {
		return `@"` + path + `"`
	}
	return "@" + path
}
