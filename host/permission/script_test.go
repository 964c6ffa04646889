package permission

import (
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	_ "taskhost/fixtures/seeded"
)

func needsUnix(t *testing.T) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows may run a script in cmd.exe")
	}
}

func TestRules(t *testing.T) {
	needsUnix(t)
	s := Situation{Folder: "/p", Grants: []Grant{{Kind: GrantCommand, Rule: "git status"}, {Kind: GrantPrefix, Rule: "go test"}}}
	for _, script := range []string{
		"git status", `git  'status'`, `"git" status;`, "git status && go test ./... -run 'A|B*' || git status", "go test\ngit status | go test",
		"git status 2>&1", "go test ./... 2>&1 | tail -20", "go test >/dev/null 2>&1 </dev/null || true", "go test |& head -n 5",
		`go test -v | grep -A 3 -E "^(ok|FAIL)\b" | sort -u | wc -l`, "cd /p && go test && echo done", `go test -run "A$"`,
	} {
		if !s.grants(Need{Command: script}) {
			t.Errorf("%q is not allowed", script)
		}
	}
	for _, script := range []string{
		"", "git", "git status -s", "'git status'", "git status && touch x", "git status; touch x", "git status\ntouch x", "git status | sh",
		"git status > x", "git status >&x", "git status <<<x", "> x", "git status &", "(git status)", "{ git status; }", "! git status",
		"GIT_PAGER=x git status", "PATH=.; git status", "git() { touch x; }; git status", "export A=b; git status", "git status # \\\ntouch x",
		"go testx", "go test $(touch x)", "go test `touch x`", `go test "$(touch x)"`, "go test <(touch x)", "go test $A", "go test $((1))",
		"go test *", "go test {a,b}", "go test ~", `go test $'\n'`, `go test \; touch x`, "go test \r; touch x", "go test '", "time go test",
		"go test 2>x", "go test 3>&1", "go test >/dev/null/../x", "go test < x", "go test <<E\nE", "go test {a}>/dev/null", "echo a", "cat | tail",
		"go test | tail x", "go test; tail", "go test | sort -o x", "go test | uniq - x", "go test | uniq -c 1", "go test | grep -r a", "go test | grep a 1",
		"go test | grep -f x", "go test | tee x", "go test | tail *", "cd sub && go test", "cd /q && go test", "go test; echo a > x",
		"if go test; then git status; fi",
	} {
		if s.grants(Need{Command: script}) {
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
	pieces := strings.Split("a| |b|'|\"|''|\"x y\"|'$a'|\\|\n|;p |\np |#|$|=|~|:|!|%|é|-|}|]|,|\t|\\\n|@|^|\"a\\b$\"|\"\\\\\"|\"\\$\"|\"\\\"\"|*| 2>&1 ", "|")
	generator := rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6)
	var scripts, want strings.Builder
	for seed := range 5000 {
		script := "p " + strings.Join(generator.Example(seed), "")
		commands := plainCommands(script)
		if commands == nil || slices.ContainsFunc(commands, func(c command) bool { return c.words[0] != "p" }) {
			continue
		}
		scripts.WriteString(script + "\x00")
		for _, c := range commands {
			want.WriteString("<" + strings.Join(c.words, "><") + ">")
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
		for _, c := range plainCommands(script) {
			if again := singleCommand(Script(c.words)); len(c.words) == 0 || again != nil && !slices.Equal(again, c.words) {
				t.Errorf("%q became %q", c.words, again)
			}
		}
		Situation{Mode: event.ModeAsk, CanSandboxReadOnly: true, Paths: folder{}}.Offers(Need{Command: script})
	})
}
