package sandbox

import (
	"os"
	"slices"
	"strings"
	"time"

	"taskhost/host/workspace/files"
)

// Explain says what the sandbox blocked of a command that started at since and
// failed with this output, or returns "" if there is no sign that it blocked anything.
//
// The proxy knows what it refused. The kernel does not report a refusal, so the
// rest is read from the usual error messages.
func (s *Sandbox) Explain(policy *Policy, output string, since time.Time) string {
	sentences := s.proxy.refusedSince(since)
	lower := strings.ToLower(output)
	mentions := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
	}
	denied := mentions("permission denied", "operation not permitted", "eacces", "eperm")
	named := policy.hiddenPathIn(output)
	if named != "" {
		sentences = append(sentences, named+" is hidden from commands in the sandbox.")
	}
	if mentions("read-only file system", "erofs", "device or resource busy") || denied && named == "" {
		writes := "Commands in the sandbox can write only the task's folders, $TMPDIR and build caches. " +
			"/tmp, .git and the settings of editors and agents are read-only."
		if policy.ReadOnly {
			writes = "This command could write only $TMPDIR and build caches, and not the task's folders."
		}
		sentences = append(sentences, writes)
	}
	unreachable := mentions("network is unreachable", "could not resolve", "name resolution", "name or service not known",
		"enotfound", "eai_again", "enetunreach", "connection refused", "econnrefused", "failed to connect", "couldn't connect")
	if unreachable || mentions("socket", ".sock", "connect") && denied {
		sentences = append(sentences, s.describeNetwork())
	}
	return strings.Join(sentences, " ")
}

func (s *Sandbox) describeNetwork() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.proxyURL == "":
		return "Commands in the sandbox have no network on this machine."
	case sharedLoopback:
		return "The sandbox reaches the network only by HTTP and HTTPS through $HTTPS_PROXY. It cannot reach local ports or other programs' sockets."
	}
	return "The sandbox reaches the network only by HTTP and HTTPS through $HTTPS_PROXY. Its localhost is its own: " +
		"servers and sockets that were started outside it are out of reach."
}

// hiddenPathIn returns a hidden path that the output names, or "".
func (p Policy) hiddenPathIn(output string) string {
	for _, r := range p.readRules(func(path string) string { return path }) {
		if _, err := os.Lstat(r.Path); r.Access != hidden || err != nil {
			continue
		}
		// The profile is hidden, but a worktree in it is not.
		opened := slices.DeleteFunc(files.RealPaths(p.Folders...), func(folder string) bool { return !within(r.Path, folder) })
		for _, rest := range strings.Split(output, r.Path)[1:] {
			named := r.Path + rest[:strings.IndexAny(rest+" ", " \n:'\"")]
			isOpened := slices.ContainsFunc(opened, func(folder string) bool { return strings.HasPrefix(r.Path+rest, folder) })
			if within(r.Path, named) && !isOpened {
				return r.Path
			}
		}
	}
	return ""
}
