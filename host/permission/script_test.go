package permission

import (
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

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
