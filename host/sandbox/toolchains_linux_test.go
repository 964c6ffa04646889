//go:build interop

package sandbox

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// The toolchains are this machine's own, with their real caches, which the sandbox does not change.
func TestToolchainsWorkWithNoConfig(t *testing.T) {
	for script, project := range map[string][]string{
		"go test -count 1 ./...": {
			"go.mod=module example\n\ngo 1.22\n",
			"a_test.go=package a\nimport (\"net/http\"; \"net/http/httptest\"; \"testing\")\n" +
				"func TestA(t *testing.T) { t.TempDir(); s := httptest.NewServer(nil); if _, err := http.Get(s.URL); err != nil { t.Fatal(err) } }",
		},
		"npm install --offline && npm test": {
			`package.json={"scripts": {"test": "node --test"}, "dependencies": {"b": "file:b"}}`, `b/package.json={"name": "b"}`, "b/index.js=",
			"a.test.js=require('b'); require('node:test')('a', () => {})",
		},
		"pytest":     {"test_a.py=import multiprocessing, pty\ndef test_a(tmp_path):\n    (tmp_path / 'a').write_text('a'); multiprocessing.Lock(); pty.openpty()\n"},
		"cargo test": {"Cargo.toml=[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "src/lib.rs=#[test]\nfn a() {}\n"},
	} {
		program := strings.Fields(script)[0]
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skip(err)
			}
			r := fullRig(t)
			r.policy.Env = r.policy.Env.With(map[string]string{"HOME": os.Getenv("HOME"), "LC_ALL": "C.UTF-8", "npm_config_update_notifier": "false"})
			r.answer = os.ErrPermission
			for _, file := range project {
				r.put("thé project/" + file)
			}
			r.works(script)
			r.Close()
			r.open(r.task, enforcersFor(min(4, landlockVersion()))[0]) // as on Linux 6.8, where no Unix socket can be opened
			r.works(script)
			r.equal(r.asked, "[]")
		})
	}
}
