//go:build unix

package checkpoint

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"taskhost/eventlog/event"
)

const listGit = "find .git -type f -exec cksum {} + | sort"

func TestALargeRepositoryIsNotCopiedOrTouched(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh("head -c 500000 /dev/urandom > clean; cp clean touched; echo 1 > dirty; echo 1 > same-size")
	k.makeLarge()
	k.sh("touch touched; echo 22 > dirty; echo 2 > same-size; touch -t 202001010000 same-size; echo 1 > untracked")
	start, git := k.snapshot(), k.sh(listGit)
	k.start()
	if size := k.recorder.trees[0].journal.size; size > 10_000 {
		t.Errorf("the first look stored %d bytes", size)
	}
	k.step("rm clean touched dirty same-size untracked")
	k.end()
	k.equal(k.sh(listGit), git)
	k.sh("rm -rf .git")
	k.revert(all)
	k.equal(k.snapshot(), start)
}

func TestFilesThatGitConvertsAreCopied(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"echo '*.txt text' > .gitattributes", "git config --global core.autocrlf input"} {
		k := newWorld(t).task()
		k.sh(setting + `; printf 'one\r\ntwo\n' > a.txt`)
		k.makeLarge()
		start := k.snapshot()
		k.turn("rm a.txt")
		k.revert(all)
		k.equal(k.snapshot(), start)
	}
}

func TestLosingTheRepository(t *testing.T) {
	t.Parallel()
	small := newWorld(t).task()
	small.sh("echo 1 > a; git init -q; git add .; git commit -qm first")
	small.turn("rm -rf .git a")
	small.revert(all)
	small.equal(small.sh("cat a"), "1\n")

	for _, script := range []string{"rm -rf .git packed second loose", "rm -rf .git packed second loose; git init -q"} {
		k := newWorld(t).task()
		k.sh("echo 1 > packed; echo 2 > later")
		k.makeLarge()
		k.sh(`commit() { touch -t 202001010000 $1; git add $1; git commit -qm $1; }
			echo 3 > second; commit second; git repack -dq; echo 4 > loose; commit loose`)
		start := k.snapshot()
		k.turn("true")
		k.turn(script)
		k.turn("rm later")
		k.revert(all)
		k.equal(k.snapshot(), start)
	}
}

func TestAFileThatWasLostWithTheRepositoryIsNamed(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.makeLarge()
	k.sh(fmt.Sprintf("head -c %d /dev/zero > loose; touch -t 202001010000 loose; git add loose", smallTreeBytes+2))
	k.turn("rm -rf .git loose")
	if notices := eventsOf[*event.Notice](k); len(notices) != 1 || !strings.Contains(notices[0].Text, "No copy was kept of loose") {
		t.Errorf("the step's notices are %v", notices)
	}
	if left := k.revert(all).Left; len(left) != 1 || left[0].Name != "loose" {
		t.Errorf("the revert names %v", left)
	}
}

func TestWhatGitDoesIsReportedAsThat(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ script, moved, diff string }{
		{"git checkout -q other", "checkout main other 3", ""},
		{"git checkout -q other; echo 3 > one", "checkout main other 2", "modified one"},
		{"git rebase -q --autostash other", "rebase HASH HASH 3", ""},
		{"git checkout -q -b new; git merge -q other", "checkout, merge main HASH 3", ""},
		{"git reset -q --hard other", "reset HASH HASH 3", "modified work"},
		{"git stash -q", "stash   0", "modified work"},
		{"git checkout -q -b new; echo 3 > one; git commit -qam more", "", "modified one"},
	} {
		k := newWorld(t).task()
		k.sh(`echo 1 | tee one work; git init -q -b main; git add .; git commit -qm first
			git checkout -q -b other; mkdir d; echo 2 | tee one d/two d/three; git add .; git commit -qm second
			git checkout -q main; echo uncommitted > work`)
		k.turn(c.script)
		var moved strings.Builder
		for _, m := range eventsOf[*event.GitMoved](k) {
			for _, name := range []*string{&m.From, &m.To} {
				if _, err := hex.DecodeString(*name); err == nil && *name != "" {
					*name = "HASH"
				}
			}
			fmt.Fprint(&moved, m.Operation, " ", m.From, " ", m.To, " ", m.Files)
		}
		k.equal(c.script+": "+moved.String(), c.script+": "+c.moved)
		k.shows(c.diff)
		k.revert(all)
		k.equal(k.sh("cat work"), "uncommitted\n")
	}
}

func TestTheIndexIsReadAsGitReadsIt(t *testing.T) {
	t.Parallel()
	for _, setup := range []string{"git init -q", "git init -q --object-format=sha256", "git init -q; git config index.version 4"} {
		w := newWorld(t)
		w.sh(setup + "; mkdir -p a/b; long=$(printf 'x%.0s' {1..200}); touch a/b/$long a/c a.b b 'a/é f' a/later; ln -s b a/l; git add . ':!a/later'; git add -N a/later")
		var got strings.Builder
		for _, f := range findRepository(filepath.Join(w.folder, "a"), w.caller.Env).readIndex() {
			fmt.Fprintf(&got, "%o %x 0\t%s\x00", f.mode, f.object, f.path)
		}
		w.equal(got.String(), w.sh("cd a; git ls-files -sz"))
	}
}

func FuzzParsers(f *testing.F) {
	w := newWorld(f)
	for _, version := range "24" {
		w.sh("git init -q; mkdir -p a; touch a/b a/c; git add .; git update-index --index-version " + string(version))
		index, _ := os.ReadFile(filepath.Join(w.folder, ".git", "index"))
		f.Add(index)
	}
	f.Add([]byte(strings.Repeat("a", 40) + " " + strings.Repeat("b", 40) + " A <a> 1 +0000\tcheckout: moving from a to b\n"))
	f.Add([]byte("aa blob 2\nab\n"))
	f.Add(appendEntry(nil, "a", &entry{source: source{pieces: []piece{{1, 2}}}, folder: newFolder("a/")}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if index := parseIndex(data, 20, "", 0); len(index) > len(data)/62 {
			t.Errorf("%d bytes gave %d entries", len(data), len(index))
		}
		if move := parseReflog(string(data)); move != nil && len(move.spans) > 0 && !isCommit(move.spans[0].to) {
			t.Errorf("git would be given %q", move.spans[0].to)
		}
		if object, err := readObject(bufio.NewReader(bytes.NewReader(data))); err == nil && !bytes.Contains(data, object) {
			t.Errorf("git never gave %q", object)
		}
		readEntries(data, map[string]*folder{"": newFolder("")})
	})
}

func TestARepositoryThatTheTaskMakesIsNoticed(t *testing.T) {
	t.Parallel()
	for _, before := range []string{"true", "git init -q ..", "git init -q; git commit -qm old --allow-empty"} {
		w := newWorld(t)
		w.sh("mkdir sub")
		w.folder = filepath.Join(w.folder, "sub")
		w.sh(before)
		k := w.task()
		k.turn("rm -rf .git; echo 1 > a; git init -q -b main; git add .; git commit -qm first; git checkout -q -b other; echo 2 > a; git commit -qam second",
			"git checkout -q main")
		if moves := eventsOf[*event.GitMoved](k); len(moves) != 1 || moves[0].To != "main" {
			t.Errorf("after %s, the moves are %v", before, moves)
		}
	}
}
