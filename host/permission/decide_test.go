package permission

import (
	"path"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/files"
)

var (
	source    = &files.File{Name: "a.go"}
	hook      = &files.File{Name: ".git/hooks/pre-commit", RunsCommands: true}
	elsewhere = &files.File{Name: "/lib/a.go", Outside: true}
	profile   = &files.File{Name: "/lib/profile/grants.json", Outside: true, InProfile: true}
)

// verdicts returns the verdict in read-only, ask, edit and auto.
func verdicts(s Situation, needs ...Need) string {
	var words []string
	for _, s.Mode = range event.Modes {
		words = append(words, map[Verdict]string{Allow: "yes", Sandbox: "sandbox", SandboxReadOnly: "reader", Ask: "ask", Refuse: "no"}[Decide(s, needs...).Verdict])
	}
	return strings.Join(words, " ")
}

func granted(kind, rule string) Situation {
	return Situation{Project: "/p", Grants: []Grant{{Project: "/p", Kind: kind, Rule: rule}}}
}

func sandboxed(s Situation) Situation {
	s.CanSandbox, s.CanSandboxReadOnly, s.Paths = true, true, folder{}
	return s
}

// folder is a task's folder at /p. It has a link that leads out, and a file named like an option.
type folder struct{}

func (folder) Inside(name string) bool {
	name = strings.TrimPrefix(name, "/p")
	return !strings.HasPrefix(name, "/etc") && name != "/" && !strings.HasPrefix(name, "sub/link")
}

func (folder) Glob(pattern string) (found []string) {
	for _, name := range []string{"a.go", "--pre=x.sh", "sub/b.go", "sub/link"} {
		if match, _ := path.Match(pattern, name); match {
			found = append(found, name)
		}
	}
	return found
}

func TestDecide(t *testing.T) {
	var plain Situation
	full, partial := sandboxed(plain), Situation{CanSandboxReadOnly: true, Paths: folder{}}
	project, edits := granted(GrantProject, RuleEditsAndCommands), granted(GrantProject, RuleEdits)
	for name, c := range map[string]struct {
		in   Situation
		need Need
		want string
	}{
		"nothing":           {plain, Need{}, "yes yes yes yes"},
		"read":              {plain, Need{Read: source}, "yes yes yes yes"},
		"write":             {plain, Need{Write: source}, "no ask yes yes"},
		"write a hook":      {plain, Need{Write: hook}, "no ask ask yes"},
		"command":           {plain, Need{Command: "ls"}, "no ask ask yes"},
		"MCP":               {plain, Need{Tool: "files_list"}, "no ask ask yes"},
		"an agent's own":    {plain, Need{Other: "Fetch"}, "no ask ask yes"},
		"an agent's search": {plain, Need{Other: "Search", Harmless: true}, "ask ask ask yes"},
		"read outside":      {plain, Need{Read: elsewhere}, "ask ask ask yes"},
		"read credentials":  {plain, Need{Read: elsewhere, Hidden: true}, "ask ask ask no"},
		"a host":            {plain, Need{Host: "a.test"}, "ask ask ask yes"},
		"write outside":     {plain, Need{Write: elsewhere}, "no ask ask no"},
		"read the profile":  {plain, Need{Read: profile}, "ask ask ask no"},
		"write the profile": {plain, Need{Write: profile}, "no ask ask no"},
		"approved":          {plain, Need{Command: "ls", Approved: true}, "no yes yes yes"},
		"approved outside":  {plain, Need{Write: elsewhere, Approved: true}, "no ask ask no"},

		"sandboxed":                     {full, Need{Command: "make"}, "reader ask sandbox yes"},
		"a reader":                      {full, Need{Command: "git status"}, "reader reader sandbox yes"},
		"a reader of something outside": {full, Need{Command: "cat /etc/passwd"}, "reader ask sandbox yes"},
		"asks to leave":                 {full, Need{Command: "ls", Unsandboxed: true}, "no ask ask yes"},
		"approved runs outside":         {full, Need{Command: "make", Approved: true}, "reader yes yes yes"},
		"an agent's unknown command":    {full, Need{Other: "ls", Runs: true}, "reader ask sandbox yes"},
		"only a read-only sandbox":      {partial, Need{Command: "make"}, "reader ask ask yes"},
		"a reader in that":              {partial, Need{Command: "ls"}, "reader reader reader yes"},

		"project: write":         {project, Need{Write: source}, "no yes yes yes"},
		"project: hook":          {project, Need{Write: hook}, "no ask ask yes"},
		"project: outside":       {project, Need{Write: elsewhere}, "no ask ask no"},
		"project: command":       {sandboxed(project), Need{Command: "make"}, "reader sandbox sandbox yes"},
		"project: asks to leave": {sandboxed(project), Need{Command: "make", Unsandboxed: true}, "no ask ask yes"},
		"project: no sandbox":    {project, Need{Command: "make"}, "no ask ask yes"},
		"project: MCP":           {sandboxed(project), Need{Tool: "files_list"}, "no ask ask yes"},
		"only edits: write":      {edits, Need{Write: source}, "no yes yes yes"},
		"only edits: command":    {sandboxed(edits), Need{Command: "make"}, "reader ask sandbox yes"},

		"granted runs outside":     {sandboxed(granted(GrantCommand, "make")), Need{Command: "make"}, "reader yes yes yes"},
		"granted host":             {granted(GrantHost, "a.test"), Need{Host: "a.test"}, "yes yes yes yes"},
		"on another port":          {granted(GrantHost, "a.test"), Need{Host: "a.test:22"}, "ask ask ask yes"},
		"a host below":             {granted(GrantHost, "*.a.test"), Need{Host: "b.a.test"}, "yes yes yes yes"},
		"a host that only ends so": {granted(GrantHost, "*.a.test"), Need{Host: "ba.test"}, "ask ask ask yes"},
		"granted command":          {granted(GrantCommand, "make"), Need{Command: "make\n"}, "no yes yes yes"},
		"granted prefix":           {granted(GrantPrefix, "go test"), Need{Command: "go test ./..."}, "no yes yes yes"},
		"granted tool":             {granted(GrantTool, "files_list"), Need{Tool: "files_list"}, "no yes yes yes"},
		"granted write":            {granted(GrantWrite, "/lib/a.go"), Need{Write: elsewhere}, "no yes yes yes"},
		"granted folder":           {granted(GrantRead, "/lib"), Need{Read: elsewhere}, "yes yes yes yes"},
		"only for reading":         {granted(GrantRead, "/lib"), Need{Write: elsewhere}, "no ask ask no"},
		"not the profile":          {granted(GrantRead, "/lib"), Need{Read: profile}, "ask ask ask no"},
		"of another kind":          {granted(GrantTool, "make"), Need{Command: "make"}, "no ask ask yes"},
		"of another project": {
			Situation{Project: "/q", Grants: granted(GrantCommand, "make").Grants}, Need{Command: "make"}, "no ask ask yes",
		},
	} {
		if got := verdicts(c.in, c.need); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTheStrictestVerdictHolds(t *testing.T) {
	if got := verdicts(Situation{}, Need{Write: source}, Need{Write: elsewhere}, Need{}); got != "no ask ask no" {
		t.Errorf("got %s", got)
	}
}

func TestKnownReaders(t *testing.T) {
	needsUnix(t)
	for _, script := range []string{
		"ls", "ls -la /p/sub", "cat a.go | head -5", "git status && git diff HEAD~1 -- a.go; git --no-pager log --oneline main..HEAD",
		"git branch --show-current", `rg -n "a\|b$" sub 2>/dev/null`, "grep -rn foo --include=*.go .", "wc -l *.go sub/*.go", "cd sub && ls",
		"find . -name '*.go' -type f", "sed -n 10,20p a.go", "git log --pretty=short",
	} {
		if !onlyReadsInside(script, folder{}) {
			t.Errorf("%q asks", script)
		}
	}
	for _, script := range []string{
		"", "make", "ls; rm a.go", "./ls", "l?", "cat a.go > b", "cat $HOME/x", "cat ~/x", "cat /etc/passwd", "ls /", "ls ..", "cat sub/../../x", "ls .*",
		"cat sub/link", "cat sub/*", "cd sub && cat link", "cd sub; cat l*", "cd", "cd -", "cd /etc", "cd s* && cat link", "grep -f/etc/passwd a",
		"grep -nfsub/link a", "diff --from-file=/etc/passwd a", "grep -R a", "rg --pre sh a", "rg a *.sh", "sort -o b a", "sort --out=b a", "tail -f a",
		"find . -delete", "find . -exec rm {} +", "find . -execdir x ';'", "sed -i s/a/b/ a.go", "sed -n '1e id;p' a", "sed -n 1p -i a",
		"git", "git commit", "git -c core.pager=x log", "git -C sub status", "git diff --output=x", "git branch -D main", "git stash", "git grep -Ox a",
	} {
		if onlyReadsInside(script, folder{}) {
			t.Errorf("%q runs without asking", script)
		}
	}
}

func TestOffers(t *testing.T) {
	needsUnix(t)
	const project = "project: edits and sandboxed commands"
	ask := sandboxed(Situation{Mode: event.ModeAsk})
	for want, c := range map[string]struct {
		in   Situation
		need Need
	}{
		"always: a.go, " + project:      {ask, Need{Write: source}},
		"always: a.go, project: edits":  {Situation{Mode: event.ModeAsk}, Need{Write: source}},
		"always: .git/hooks/pre-commit": {ask, Need{Write: hook}},
		"":                              {ask, Need{Write: profile}},
		"always: a.test":                {ask, Need{Host: "a.test"}},
		"always: go test . 2>&1 | tail, prefix: go test, " + project:   {ask, Need{Command: "go test . 2>&1 | tail"}},
		"always: npm run lint -- -f, prefix: npm run lint, " + project: {ask, Need{Command: "npm run lint -- -f"}},
		"always: git commit -m a, prefix: git commit":                  {ask, Need{Command: "git commit -m a", Unsandboxed: true}},
		"always: go run ., " + project:                                 {ask, Need{Command: "go run ."}},
		"always: rm -r out, " + project:                                {ask, Need{Command: "rm -r out"}},
		"always: go vet && go test":                                    {Situation{Mode: event.ModeAsk}, Need{Command: "go vet && go test"}},
	} {
		var got []string
		for _, offer := range c.in.Offers(c.need) {
			got = append(got, offer.ID+": "+offer.Grant.Rule)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestHostGrant(t *testing.T) {
	for host, want := range map[string]string{
		"Proxy.Golang.org": "proxy.golang.org", "a.test:443": "a.test", "a.test:8443": "a.test:8443", "*.a.test": "*.a.test",
		"": "", "*": "", "a*.test": "", "https://a.test": "", "a.test/path": "", "me@a.test": "", "a b": "",
	} {
		g, err := HostGrant("/p", host)
		if (err != nil) != (want == "") || err == nil && g.Rule != want {
			t.Errorf("%q gave %q, %v", host, g.Rule, err)
		}
	}
}

func FuzzHostGrant(f *testing.F) {
	for _, seed := range []string{"Example.com:443", "*.example.com.", "[::1]:8080", "a@b", "*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, host string) {
		g, err := HostGrant("/", host)
		if name := strings.TrimPrefix(g.Rule, "*."); err == nil && (name == "" || strings.ContainsAny(name, "*/@ \n\x1b") || !g.covers(g)) {
			t.Errorf("got %q", g.Rule)
		}
	})
}
