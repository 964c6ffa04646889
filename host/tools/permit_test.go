package tools

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/permission"
	"taskhost/host/workspace/files"
)

// verdict says what the gate does with a need: "yes", "no" or "ask".
func (r *rig) verdict(need permission.Need) string {
	asked := ""
	r.answer = func(*event.QuestionAsked) (event.Answer, error) {
		asked = "ask"
		return event.Answer{Choice: permission.ChoiceReject}, nil
	}
	_, err := r.box.Permit(r.tb.Context(), "", need)
	if errors.Is(err, permission.ErrDenied) {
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

func TestTheFenceFeedsTheDecision(t *testing.T) {
	r := newRig(t, event.ModeEdit)
	r.state.Folders = []string{filepath.Dir(r.caller.DataDir), t.TempDir()}
	r.equal(r.verdict(permission.Need{Write: r.locate("../profile/grants.json")}), "ask")
	r.equal(r.verdict(permission.Need{Write: r.locate(filepath.Join(r.state.Folders[1], "a"))}), "yes")
	r.state.Folders = nil
	for path, want := range map[string]string{
		"a": "yes", ".gitignore": "yes", "sub/.git/hooks/pre-commit": "ask", ".GIT/config": "ask", "~/outside/a": "ask", "../thé project 2/a": "ask",
	} {
		r.equal(path+": "+r.verdict(permission.Need{Write: r.locate(path)}), path+": "+want)
	}
}

func TestFenceFollowsLinks(t *testing.T) {
	needsUnix(t)
	r := newRig(t, event.ModeAuto)
	r.put(r.outside+"/secret", "hidden")
	r.put(".git/hooks/sample", "")
	r.choose(permission.ChoiceReject)
	for link, target := range map[string]string{
		"file": r.outside + "/secret", "folder": "../outside", "dangling": "../outside/new", "chain": "dangling",
		"deep": "../outside/no/such", "loop": "loop", "inner": r.path("made"), "hooks": ".git/hooks",
	} {
		r.check(os.Symlink(target, r.path(link)))
	}
	for _, path := range []string{"file", "folder/secret", "folder/new", "dangling", "chain", "deep/er", "x/../../outside/new"} {
		r.ends(event.ToolDenied, "outside", "write", args{"path": path, "content": "x"})
		r.ends(event.ToolDenied, "outside", "edit", args{"path": path, "old_text": "guess", "new_text": "x"})
		r.mode = event.ModeEdit
		r.ends(event.ToolDenied, "rejected", "read", args{"path": path})
		r.ends(event.ToolDenied, "rejected", "grep", args{"path": path, "pattern": "."})
		r.mode = event.ModeAuto
	}
	r.mode = event.ModeEdit
	r.ends(event.ToolDenied, "rejected", "glob", args{"pattern": "folder/*"})
	r.ends(event.ToolDenied, "rejected", "glob", args{"pattern": "../outside/*"})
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
	r.verdict(permission.Need{Read: r.locate("../../credentials")})
	r.equal(len(logged[*event.QuestionAsked](r)[0].Choices), 2)
}

func TestAlwaysGrantsWhatItShowed(t *testing.T) {
	r := newRig(t, event.ModeAsk)
	always := func(need permission.Need, label string) {
		t.Helper()
		r.choose(permission.ChoiceAlways)
		_, err := r.box.Permit(t.Context(), "", need)
		r.check(err)
		asked := logged[*event.QuestionAsked](r)
		r.equal(asked[len(asked)-1].Choices[1].Label, "Always allow "+label+" in this project")
		r.restart()
		r.equal(r.verdict(need), "yes")
	}
	always(permission.Need{Command: "git fetch\n"}, "`git fetch`")
	always(permission.Need{Command: "cd build && rm -r out"}, "`cd build && rm -r out`")
	always(permission.Need{Write: r.locate("a")}, "changes to a")
	always(permission.Need{Read: r.locate(r.outside)}, "reading everything in "+r.outside)
	always(permission.Need{Tool: "files_list"}, "files_list")
	r.equal(r.verdict(permission.Need{Read: r.locate("../outside/a")}), "yes")
	for _, need := range []permission.Need{
		{Command: "rm -r out"}, {Command: "files_list"}, {Tool: "git fetch"}, {Write: r.locate("b")},
		{Write: r.locate("../outside/a")}, {Read: r.locate("../outside2")},
	} {
		r.equal(r.verdict(need), "ask")
	}

	fetch := permission.Need{Command: "git fetch"}
	r.mode = event.ModeReadOnly
	r.equal(r.verdict(permission.Need{Command: "git fetch", Unsandboxed: true}), "no")
	project := r.state.Folder
	r.mode, r.state.Folder = event.ModeAsk, r.outside
	r.equal(r.verdict(fetch), "ask")
	r.state.Worktree = &event.Worktree{Repository: project}
	r.equal(r.verdict(fetch), "yes")
	r.check(permission.Store(r.caller.DataDir).Revoke(func(g permission.Grant) bool { return g.Rule == "git fetch" }))
	r.equal(r.verdict(fetch), "ask")
}
