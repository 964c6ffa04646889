package tools

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/host/permission"
)

func TestRead(t *testing.T) {
	r := newRig(t, event.ModeReadOnly)
	r.put("a b.txt", "\uFEFFone\r\ncaf\xe9\r\nthree")
	r.equal(r.must("read", args{"path": "a b.txt"}), "1\tone\n2\tcaf\uFFFD\n3\tthree\n")
	r.equal(r.must("read", args{"path": "a b.txt", "offset": "2", "limit": 1.0}), "2\tcaf\uFFFD\n[More follows: read on with offset 3.]")
	r.fails("past the last line, 3", "read", args{"path": "a b.txt", "offset": 4})
	r.fails("offset cannot be", "read", args{"path": "a b.txt", "offset": -1})
	r.fails("gone: ", "read", args{"path": "gone"})

	r.put("sub/empty", "")
	r.equal(r.must("read", args{"path": "sub/empty"}), "(empty file)")
	r.equal(r.must("read", args{"path": "."}), "a b.txt\nsub/")
	r.put("binary", "a\x00b")
	r.fails("not UTF-8 text", "read", args{"path": "binary"})

	r.put("wide", strings.Repeat("é", 1<<20)+"\nend\n")
	r.ends(event.ToolCompleted, "é [… line cut]\n2\tend\n", "read", args{"path": "wide"})
	r.put("long", strings.Repeat(strings.Repeat("x", 99)+"\n", 5000))
	if text := r.ends(event.ToolCompleted, "More follows", "read", args{"path": "long"}); strings.Contains(text, "omitted") {
		t.Error("a page lost its middle")
	}

	r.put("shot", "\x89PNG\r\n\x1a\n\x00\x00")
	r.equal(r.callIn(t.Context(), "read", `{"path":"shot"}`).Images[0].MIME, "image/png")
}

func TestReadDoesNotWaitOnAPipe(t *testing.T) {
	needsUnix(t)
	r := newRig(t, event.ModeAuto)
	r.check(exec.Command("mkfifo", r.path("pipe")).Run())
	r.fails("not a regular file", "read", args{"path": "pipe"})
	r.fails("not a regular file", "write", args{"path": "pipe", "content": "x"})
	r.equal(r.must("grep", args{"pattern": "x"}), "No matches.")
}

func TestWriteKeepsWhatItDoesNotShow(t *testing.T) {
	needsUnix(t)
	r := newRig(t, event.ModeEdit)
	r.put("run.bat", "\uFEFFa\r\nb\r\n")
	r.check(os.Chmod(r.path("run.bat"), 0o775))
	r.check(os.Symlink("run.bat", r.path("link")))
	r.must("read", args{"path": "link"})
	r.must("write", args{"path": "link", "content": "a\nc\n"})
	r.equal(r.get("run.bat"), "\uFEFFa\r\nc\r\n")
	info, _ := os.Stat(r.path("run.bat"))
	r.equal(info.Mode(), os.FileMode(0o775))
	r.equal(r.must("read", args{"path": "."}), "link\nrun.bat")

	r.put("latin", "caf\xe9 one\n")
	r.must("read", args{"path": "latin"})
	r.fails("is not UTF-8", "write", args{"path": "latin", "content": "caf\uFFFD two\n"})
	r.must("edit", args{"path": "latin", "old_text": "one", "new_text": "two"})
	r.equal(r.get("latin"), "caf\xe9 two\n")

	r.fails(`"content" is required`, "write", args{"path": "latin"})
	r.check(os.Chmod(r.path("latin"), 0o444))
	r.fails("read-only", "write", args{"path": "latin", "content": ""})
}

func TestEditDoesNotMixEncodings(t *testing.T) {
	r := newRig(t, event.ModeEdit)
	r.put("latin", "caf\xe9 one\n")
	r.fails("mix two encodings", "edit", args{"path": "latin", "old_text": "one", "new_text": "thé"})
	r.fails("edit around", "edit", args{"path": "latin", "old_text": "caf\uFFFD one", "new_text": "two"})
	r.equal(r.get("latin"), "caf\xe9 one\n")

	r.put("stray", "é è \xff one")
	r.must("edit", args{"path": "stray", "old_text": "one", "new_text": "thé"})
	r.equal(r.get("stray"), "é è \xff thé")
}

func TestWriteRefusesALineThatWasShownCut(t *testing.T) {
	r := newRig(t, event.ModeEdit)
	text := strings.Repeat("x", 2*maxLine) + "\n"
	r.put("wide", text)
	shown := strings.TrimPrefix(r.must("read", args{"path": "wide"}), "1\t")
	r.fails("too long to be shown", "write", args{"path": "wide", "content": shown + "more\n"})
	r.equal(r.get("wide"), text)
}

func TestAFileThatOnlyOthersMayWriteIsRefused(t *testing.T) {
	needsUnix(t)
	if os.Getuid() == 0 {
		t.Skip("root may write anything")
	}
	r := newRig(t, event.ModeEdit)
	r.put("a", "one")
	r.check(os.Chmod(r.path("a"), 0o464))
	r.fails("read-only", "edit", args{"path": "a", "old_text": "one", "new_text": "two"})
}

func TestARefusedChangeDoesNotLogTheFile(t *testing.T) {
	for _, mode := range event.Modes {
		r := newRig(t, mode)
		r.choose(permission.ChoiceReject)
		for _, path := range []string{r.caller.DataDir + "/config.toml", r.outside + "/netrc", r.path("../.ssh/id_ed25519")} {
			r.put(path, "user me password hunter2\n")
			r.ends(event.ToolDenied, "", "edit", args{"path": path, "old_text": "me", "new_text": "you"})
			r.ends(event.ToolDenied, "", "write", args{"path": path, "content": ""})
			r.check(r.Emit(&event.ToolCalled{ToolDetail: r.box.DescribeWrite(r.locate(path), "user you")}))
		}
		if all := mustJSON(r.events); strings.Contains(all, "hunter2") {
			t.Errorf("in %s mode the log has %s", mode, all)
		}
		called := logged[*event.ToolCalled](r)
		r.equal(*called[0].Diffs[0].Old+" to "+called[0].Diffs[0].New, "me to you")
		r.equal(strings.HasPrefix(called[1].Title, "Overwrite "), true)
	}
}

func TestChangeIsLoggedFirst(t *testing.T) {
	r := newRig(t, event.ModeEdit)
	r.must("write", args{"path": "new/deep/a", "content": "one"})
	r.logging = func(data event.Data) error {
		if _, ok := data.(*event.FileChanged); ok {
			return errors.New("disk full")
		}
		return nil
	}
	r.fails("disk full", "write", args{"path": "new/deep/a", "content": "lost"})
	r.logging = nil
	r.equal(r.must("read", args{"path": "new/deep"}), "a")
	r.must("edit", args{"path": "new/deep/a", "old_text": "one", "new_text": "two"})
	changes := logged[*event.FileChanged](r)
	r.equal(fmt.Sprint(len(changes), changes[0].Before == nil, string(changes[1].Before.Data), string(changes[1].After.Data)), "2 trueonetwo")
}

func TestWriteRefusesWhatChangedSinceItWasRead(t *testing.T) {
	r := newRig(t, event.ModeAsk)
	r.choose(permission.ChoiceAllow)
	write := args{"path": "a", "content": "ours"}
	r.put("a", "first\n")
	r.must("read", args{"path": "a"})
	r.put("a", "first\ntheirs\n")
	r.fails("read it", "write", write)
	r.equal(len(logged[*event.QuestionAsked](r)), 0)

	// An edit loses nothing, but does not show the rest of the file either.
	r.must("edit", args{"path": "a", "old_text": "first", "new_text": "1st"})
	r.fails("read it", "write", write)

	// Nor does a restart help, or an old modification time.
	r.must("read", args{"path": "a"})
	r.put("a", "theirs again")
	r.check(os.Chtimes(r.path("a"), time.Time{}, r.state.Created.Add(-time.Hour)))
	r.restart()
	r.fails("read it", "write", write)

	r.must("read", args{"path": "a"})
	r.answer = func(*event.QuestionAsked) (event.Answer, error) {
		r.put("a", "saved while the question was open")
		return event.Answer{Choice: permission.ChoiceAllow}, nil
	}
	r.fails("read it", "write", write)

	r.choose(permission.ChoiceAllow)
	r.must("read", args{"path": "a"})
	r.logging = func(data event.Data) error {
		if _, ok := data.(*event.FileChanged); ok {
			r.put("a", "saved at the last moment")
		}
		return nil
	}
	r.fails("read it again", "write", write)
	r.equal(r.get("a"), "saved at the last moment")
	changes := logged[*event.FileChanged](r)
	r.equal(changes[len(changes)-1].After.Hash, changes[len(changes)-2].Before.Hash)

	// What nothing has touched since the task began cannot have been read in an older state.
	r.logging, r.state.Created = nil, time.Now().Add(time.Second)
	r.restart()
	r.must("write", write)
}

func TestSubstitute(t *testing.T) {
	for _, c := range []struct {
		text, from, to string
		all            bool
		want           string
	}{
		{"a\r\nb\r\nc", "a\nb", "a\nx\nb", false, "a\r\nx\r\nb\r\nc"},
		{"a\r\nb", "b", "b\nc", false, "a\r\nb\r\nc"},
		{"a\r\nb\nc\r\n", "a\nb\nc", "a\nB\nc", false, "a\r\nB\nc\r\n"},
		{"a\r\nb\r\n", "a\n", "", false, "b\r\n"},
		{"a\r\nb\r\n", "a\r\n", "a\n", false, "a\nb\r\n"},
		{"a\nb\n", "a\r\nb", "a\r\nc", false, "a\nc\n"},
		{"x\r\nx\n", "x", "y\nz", true, "y\r\nz\r\ny\nz\n"},
		{"x\nx\n", "x", "y", false, "ambiguous: it matches more than once, first at lines 1 and 2"},
		{"aaa", "aa", "b", false, "ambiguous"},
		{"a\r\nb a\nb", "a\nb", "c", false, "ambiguous"},
		{"\tif x {\n", "    if x {", "y", false, "other whitespace"},
		{"a", "b", "c", false, "not found"},
	} {
		got, _, err := substitute(c.text, c.from, c.to, c.all)
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q, %q to %q: got %q, %v; want %q", c.text, c.from, c.to, got, err, c.want)
		}
	}
}

func TestSubstituteIsReplaceAllInEitherLineEnding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := func(name string, least int) string {
			return rapid.StringOfN(rapid.SampledFrom([]rune("aéè\n")), least, 6, -1).Draw(t, name)
		}
		from, to := piece("from", 1), piece("to", 0)
		text := "\n" + piece("before", 0) + from + piece("after", 0)
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
		got, _, err := substitute(strings.ReplaceAll(text, "\n", ending), from, to, true)
		if want := strings.ReplaceAll(strings.ReplaceAll(text, from, to), "\n", ending); got != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestQuestionShowsTheDiffAsItIsNow(t *testing.T) {
	r := newRig(t, event.ModeAsk)
	r.choose(permission.ChoiceAllow)
	filler := strings.Repeat("filler\n", 5000)
	r.put("a", filler+"1\n2\n3\nold\n4\n5\n6\n"+filler)
	tool := r.tool("edit")
	called := r.box.Describe(tool, "second", "edit", `{"path":"a","old_text":"new","new_text":"newer"}`)
	r.must("edit", args{"path": "a", "old_text": "old", "new_text": "new"})
	first := logged[*event.ToolCalled](r)[0]
	r.equal(*first.Diffs[0].Old+first.Diffs[0].New, "1\n2\n3\nold\n4\n5\n6\n"+"1\n2\n3\nnew\n4\n5\n6\n")
	r.equal(first.Locations[0], event.Location{Path: r.path("a"), Line: 5004})

	_, err := r.box.Execute(t.Context(), tool, called)
	r.check(err)
	r.equal(logged[*event.ToolEnded](r)[0].Status, event.ToolCompleted)
	r.equal(logged[*event.ToolUpdated](r)[0].Diffs[0].New, "1\n2\n3\nnewer\n4\n5\n6\n")
}

func TestKeysStayOutOfTheLogAndLabelsOutOfFiles(t *testing.T) {
	r := newRig(t, event.ModeEdit)
	r.put(".env", "KEY="+key+"\nPORT=1\n"+strings.Repeat("x", maxLine-10)+key+"\n")
	shown := r.ends(event.ToolCompleted, "KEY=[masked key ", "read", args{"path": ".env"})
	r.ends(event.ToolCompleted, "KEY=[masked key ", "grep", args{"pattern": "sk-test"})
	r.fails("too long", "write", args{"path": ".env", "content": shown})
	r.fails("label", "write", args{"path": "copy", "content": shown})
	r.put("other", "PORT")
	r.fails("label", "edit", args{"path": "other", "old_text": "PORT", "new_text": shown})
	r.must("edit", args{"path": ".env", "old_text": "PORT=1", "new_text": "PORT=2"})
	if !strings.HasPrefix(r.get(".env"), "KEY="+key+"\nPORT=2\n") {
		t.Error("the file lost its key")
	}
	change := logged[*event.FileChanged](r)[0]
	if all := mustJSON(r.events) + string(change.Before.Data) + string(change.After.Data); strings.Contains(all, key[:10]) {
		t.Error("the key was logged")
	}
	r.equal(string(r.box.Mask().Restore(change.After.Data)), r.get(".env"))
}

func TestADotenvIsMaskedAndCanStillBeEdited(t *testing.T) {
	r := newRig(t, event.ModeAuto)
	const settings = "DB_PASSWORD=tr0ub4dor&3\nPORT=3000\n"
	for _, path := range []string{".env", "a/b/c/d/e/.env.local"} {
		r.restart()
		r.put(path, settings)
		shown := r.ends(event.ToolCompleted, "\n2\tPORT=3000", "read", args{"path": path})
		line := strings.TrimPrefix(strings.Split(shown, "\n")[0], "1\t")
		r.must("edit", args{"path": path, "old_text": line + "\nPORT=3000", "new_text": "PORT=1\n" + line})
		r.equal(r.get(path), "PORT=1\nDB_PASSWORD=tr0ub4dor&3\n")
		r.must("write", args{"path": path, "content": line + "\nPORT=3000\n"})
		r.equal(r.get(path), settings)
		r.check(os.Remove(r.path(path)))
	}
	r.put("apps/web/.env", "TOKEN=made-l4ter\n")
	r.restart()
	r.ends(event.ToolCompleted, "TOKEN=[masked key ", "bash", args{"command": "cat apps/web/.env"})
	if all := mustJSON(r.events); strings.Contains(all, "tr0ub4dor") || strings.Contains(all, "l4ter") {
		t.Errorf("the log has %s", all)
	}
}

func TestSearchTools(t *testing.T) {
	r := newRig(t, event.ModeReadOnly)
	r.put(".gitignore", "built/\n")
	r.put("a.go", "one\nTwo(\nthree\nfour\nfive\ntwo\n")
	r.put("src/deep/b.go", "two\r\n")
	r.put("src/c.txt", strings.Repeat("x", 5000)+"two"+strings.Repeat("y", 5000))
	r.put("built/d.go", "two\n")
	r.equal(r.must("glob", args{"pattern": "*.go"}), "a.go\nsrc/deep/b.go")
	r.equal(r.must("glob", args{"pattern": "src/*"}), "src/c.txt")
	r.equal(r.must("glob", args{"pattern": r.path("src/**/*.{go,txt}")}), "src/c.txt\nsrc/deep/b.go")
	r.equal(r.must("glob", args{"pattern": "**", "limit": 1}), ".gitignore\n[3 more match. Narrow the pattern.]")
	r.fails("not a valid glob", "glob", args{"pattern": "{a"})

	r.equal(r.must("grep", args{"pattern": "^two$"}), "a.go:6:two\nsrc/deep/b.go:1:two")
	r.equal(r.must("grep", args{"pattern": "two", "path": "built"}), "built/d.go:1:two")
	r.equal(r.must("grep", args{"pattern": "two", "glob": "*.txt", "files_only": true}), "src/c.txt")
	r.equal(r.must("grep", args{"pattern": "two", "path": "a.go", "ignore_case": true, "context": 1}),
		"a.go-1-one\na.go:2:Two(\na.go-3-three\n--\na.go-5-five\na.go:6:two")
	r.equal(r.must("grep", args{"pattern": "Two(", "literal": true}), "a.go:2:Two(")
	r.ends(event.ToolCompleted, "xxtwoyy", "grep", args{"pattern": "two", "path": "src/c.txt"})
	r.ends(event.ToolCompleted, "a.go:6:two\n[There are more", "grep", args{"pattern": "two", "limit": 1})
	r.fails("set literal", "grep", args{"pattern": "Two("})
}

func TestSearchesIgnoreTheSameFromEveryFolder(t *testing.T) {
	r := newRig(t, event.ModeReadOnly)
	r.put(".gitignore", "*.log\n")
	for _, name := range []string{"a.go", "a.log", "a.swp", "a.bak"} {
		r.put("src/"+name, "")
	}
	r.equal(r.must("glob", args{"pattern": "src/*"}), "src/a.bak\nsrc/a.go\nsrc/a.swp")

	home := r.caller.Env.Get("HOME")
	r.put(".git/HEAD", "")
	r.put(home+"/.config/git/ignore", "*.go\n")
	r.put(home+"/my ignores", "*.swp\n")
	r.put(home+"/.gitconfig", "[Core]\r\n\texcludesFile = \"~/my ignores\" # mine\r\n[other]\r\n\texcludesfile = x\r\n")
	r.equal(r.must("glob", args{"pattern": "src/*"}), "src/a.bak\nsrc/a.go")

	r.put(".git/config", "[core]\nexcludesfile=.git/own\n")
	r.put(".git/own", "*.bak\n")
	r.equal(r.must("glob", args{"pattern": "a.*"}), "src/a.go\nsrc/a.swp")
	r.fails("cannot leave files out", "grep", args{"pattern": "x", "glob": "!*.md"})
}
