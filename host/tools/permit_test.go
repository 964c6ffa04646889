package tools

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/files"
)

// verdict says what the gate does with a need: "yes", "no" or "ask".
func (r *rig) verdict(need Need) string {
	asked := ""
	r.answer = func(*event.QuestionAsked) (event.Answer, error) {
		asked = "ask"
		return event.Answer{Choice: ChoiceReject}, nil
	}
	err := r.box.Permit(r.tb.Context(), "", need)
	if errors.Is(err, ErrDenied) {
		return cmp.Or(asked, "no")
	}
	r.check(err)
	return "yes"
}

func (r *rig) locate(path string) *files.File {
	r.tb.Helper()
	f, err := r.box.Locate(path)
	r.check(err)
	return f
}

func TestModes(t *testing.T) {
	r := newRig(t, "")
	r.state.Folders = []string{filepath.Dir(r.caller.DataDir), t.TempDir()}
	inProfile, inOther := r.locate("../profile/grants.json"), r.locate(filepath.Join(r.state.Folders[1], "a"))
	r.state.Folders = nil
	for name, c := range map[string]struct {
		need Need
		want string // in read-only, ask, edit and auto
	}{
		"nothing":          {Need{}, "yes yes yes yes"},
		"read":             {Need{Read: r.locate("a")}, "yes yes yes yes"},
		"write":            {Need{Write: r.locate("a")}, "no ask yes yes"},
		"another folder":   {Need{Write: inOther}, "no ask yes yes"},
		"hook":             {Need{Write: r.locate("sub/.git/hooks/pre-commit")}, "no ask ask yes"},
		"git's config":     {Need{Write: r.locate(".GIT/config")}, "no ask ask yes"},
		"gitignore":        {Need{Write: r.locate(".gitignore")}, "no ask yes yes"},
		"command":          {Need{Command: "ls"}, "no ask ask yes"},
		"MCP":              {Need{Tool: "files_list"}, "no ask ask yes"},
		"read outside":     {Need{Read: r.locate("~/outside/a")}, "ask ask ask no"},
		"write outside":    {Need{Write: r.locate("../thé project 2/a")}, "no ask ask no"},
		"read profile":     {Need{Read: inProfile}, "ask ask ask no"},
		"write profile":    {Need{Write: inProfile}, "no ask ask no"},
		"approved":         {Need{Command: "ls", Approved: true}, "no yes yes yes"},
		"approved outside": {Need{Write: r.locate("../a"), Approved: true}, "no ask ask no"},
	} {
		var got []string
		for _, r.mode = range event.Modes {
			got = append(got, r.verdict(c.need))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestFenceFollowsLinks(t *testing.T) {
	needsUnix(t)
	r := newRig(t, event.ModeAuto)
	r.put(r.outside+"/secret", "hidden")
	r.put(".git/hooks/sample", "")
	for link, target := range map[string]string{
		"file": r.outside + "/secret", "folder": "../outside", "dangling": "../outside/new", "chain": "dangling",
		"deep": "../outside/no/such", "loop": "loop", "inner": r.path("made"), "hooks": ".git/hooks",
	} {
		r.check(os.Symlink(target, r.path(link)))
	}
	for _, path := range []string{"file", "folder/secret", "folder/new", "dangling", "chain", "deep/er", "x/../../outside/new"} {
		r.ends(event.ToolDenied, "outside", "write", args{"path": path, "content": "x"})
		r.ends(event.ToolDenied, "outside", "edit", args{"path": path, "old_text": "guess", "new_text": "x"})
		r.ends(event.ToolDenied, "outside", "read", args{"path": path})
		r.ends(event.ToolDenied, "outside", "grep", args{"path": path, "pattern": "."})
	}
	r.ends(event.ToolDenied, "outside", "glob", args{"pattern": "folder/*"})
	r.ends(event.ToolDenied, "outside", "glob", args{"pattern": "../outside/*"})
	r.equal(r.must("grep", args{"pattern": "hidden"}), "No matches.")
	r.fails("links", "read", args{"path": "loop"})
	r.must("write", args{"path": "inner", "content": "x"})
	r.equal(r.get("made"), "x")
	r.equal(r.locate("hooks/pre-commit").RunsCommands, true)

	// A link that appears after the check leads nowhere either.
	for _, target := range []string{"../outside", ".git/hooks"} {
		f := r.locate("late/new")
		r.check(os.Symlink(target, r.path("late")))
		if r.box.Write("", f, "x") == nil {
			t.Errorf("wrote through a late link to %s", target)
		}
		r.check(os.Remove(r.path("late")))
	}
	left, _ := os.ReadDir(r.outside)
	r.equal(len(left), 1)
}

func TestProfileIsFencedOffButAWorktreeInItIsNot(t *testing.T) {
	r := newRig(t, event.ModeAuto)
	r.put(filepath.Join(r.caller.DataDir, "credentials"), "hidden")
	r.put(filepath.Join(r.caller.DataDir, "worktrees", "w", "a"), "ours")
	r.state.Folder = filepath.Dir(r.caller.DataDir)
	r.equal(r.must("grep", args{"pattern": "hidden"}), "No matches.")
	r.state.Folder = filepath.Join(r.caller.DataDir, "worktrees", "w")
	r.equal(r.must("grep", args{"pattern": "ours"}), "a:1:ours")
	r.ends(event.ToolDenied, "outside", "read", args{"path": "../../credentials"})

	r.mode = event.ModeAsk
	r.verdict(Need{Read: r.locate("../../credentials")})
	r.equal(len(logged[*event.QuestionAsked](r)[0].Choices), 2)
}

func TestAlwaysGrantsWhatItShowed(t *testing.T) {
	r := newRig(t, event.ModeAsk)
	always := func(need Need, label string) {
		t.Helper()
		r.choose(ChoiceAlways)
		r.check(r.box.Permit(t.Context(), "", need))
		asked := logged[*event.QuestionAsked](r)
		r.equal(asked[len(asked)-1].Choices[1].Label, "Always allow "+label+" in this project")
		r.restart()
		r.equal(r.verdict(need), "yes")
	}
	always(Need{Command: "git status\n"}, "`git status`")
	always(Need{Command: "cd build && rm -r out"}, "`cd build && rm -r out`")
	always(Need{Write: r.locate("a")}, "changes to a")
	always(Need{Read: r.locate(r.outside)}, "reading everything in "+r.outside)
	always(Need{Tool: "files_list"}, "files_list")
	r.equal(r.verdict(Need{Read: r.locate("../outside/a")}), "yes")
	for _, need := range []Need{
		{Command: "rm -r out"}, {Command: "files_list"}, {Tool: "git status"}, {Write: r.locate("b")},
		{Write: r.locate("../outside/a")}, {Read: r.locate("../outside2")},
	} {
		r.equal(r.verdict(need), "ask")
	}

	status := Need{Command: "git status"}
	r.mode = event.ModeReadOnly
	r.equal(r.verdict(status), "no")
	project := r.state.Folder
	r.mode, r.state.Folder = event.ModeAsk, r.outside
	r.equal(r.verdict(status), "ask")
	r.state.Worktree = &event.Worktree{Repository: project}
	r.equal(r.verdict(status), "yes")
	r.check(Grants(r.caller.DataDir).Revoke(func(g Grant) bool { return g.Rule == "git status" }))
	r.equal(r.verdict(status), "ask")
}

func TestRules(t *testing.T) {
	needsUnix(t)
	grants := []Grant{{Kind: GrantCommand, Rule: "git status"}, {Kind: GrantPrefix, Rule: "go test"}}
	for _, script := range []string{
		"git status", `git  'status'`, `"git" status;`, "git status && go test ./... -run 'A|B*' || git status", "go test\ngit status | go test",
	} {
		if !coversScript(grants, script) {
			t.Errorf("%q is not allowed", script)
		}
	}
	for _, script := range []string{
		"", "git", "git status -s", "'git status'", "git status && touch x", "git status; touch x", "git status\ntouch x", "git status | sh",
		"git status > x", "git status 2>&1", "git status <<<x", "> x", "git status &", "(git status)", "{ git status; }", "! git status",
		"GIT_PAGER=x git status", "PATH=.; git status", "git() { touch x; }; git status", "export A=b; git status", "git status # \\\ntouch x",
		"go testx", "go test $(touch x)", "go test `touch x`", `go test "$(touch x)"`, "go test <(touch x)", "go test $A", "go test $((1))",
		"go test *", "go test {a,b}", "go test ~", `go test $'\n'`, `go test \; touch x`, "go test \r; touch x", "go test '", "time go test",
		"if go test; then git status; fi",
	} {
		if coversScript(grants, script) {
			t.Errorf("%q is allowed", script)
		}
	}
}

// Whatever is read as plain words, bash must read as the same words and nothing else.
func TestPlainCommandsAgreeWithBash(t *testing.T) {
	needsUnix(t)
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip(err)
	}
	pieces := strings.Split("a| |b|'|\"|''|\"x y\"|'$a'|\\|\n|;p |\np |#|$|=|~|:|!|%|é|-|}|]|,|\t|\\\n|@|^", "|")
	generator := rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6)
	var scripts, want strings.Builder
	for seed := range 5000 {
		script := "p " + strings.Join(generator.Example(seed), "")
		commands := plainCommands(script)
		if commands == nil || slices.ContainsFunc(commands, func(words []string) bool { return words[0] != "p" }) {
			continue
		}
		scripts.WriteString(script + "\x00")
		for _, words := range commands {
			want.WriteString("<" + strings.Join(words, "><") + ">")
		}
		want.WriteString("\x00")
	}
	bash := exec.Command("bash", "-c", `p() { printf '<%s>' p "$@"; }; while IFS= read -rd '' s; do eval "$s"; printf '\0'; done`)
	bash.Dir, bash.Stdin = t.TempDir(), strings.NewReader(scripts.String())
	out, err := bash.CombinedOutput()
	all, got := strings.Split(scripts.String(), "\x00"), strings.Split(string(out), "\x00")
	if err != nil || len(all) < 500 || len(got) != len(all) {
		t.Fatalf("%d scripts, %d results, %v", len(all), len(got), err)
	}
	for i, want := range strings.Split(want.String(), "\x00") {
		if got[i] != want {
			t.Errorf("%q: bash reads %q, we read %q", all[i], got[i], want)
		}
	}
}

func FuzzPlainCommands(f *testing.F) {
	f.Add(`git commit -m 'a b' && go test "./..." | tail`)
	f.Fuzz(func(t *testing.T, script string) {
		for _, words := range plainCommands(script) {
			if again := plainCommands(Script(words)); len(words) == 0 || again != nil && !slices.Equal(again[0], words) {
				t.Errorf("%q became %q", words, again)
			}
		}
	})
}
