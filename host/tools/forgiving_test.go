package tools

import (
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/utf16text"
)

func TestGlobsFindNamesWithBrackets(t *testing.T) {
	r := newRig(t, event.ModeEdit)
	for _, name := range []string{"app/[id]/page.tsx", "app/[[...slug]]/page.tsx", "app/i/page.tsx", "pages/[id].tsx"} {
		r.put(name, "export")
	}
	for pattern, want := range map[string]string{
		"app/[id]/*.tsx":        "app/[id]/page.tsx\napp/i/page.tsx",
		`app/\[id\]/*.tsx`:      "app/[id]/page.tsx",
		"**/[[...slug]]/*":      "app/[[...slug]]/page.tsx",
		"[id].tsx":              "pages/[id].tsx",
		"app/[a-z]/page.{ts,t}": "No files match.",
	} {
		r.equal(r.must("glob", args{"pattern": pattern}), want)
	}
}

func TestUTF16FilesWorkLikeOthers(t *testing.T) {
	for _, mark := range []string{"\xff\xfe", "\xfe\xff"} {
		wide := func(text string) string { return string(utf16text.EncodeLike([]byte(mark), []byte(text))) }
		r := newRig(t, event.ModeEdit)
		r.put("a.ps1", wide("Write-Host 'héllo 🙂'\r\nexit 1\r\n"))
		r.equal(r.must("read", args{"path": "a.ps1"}), "1\tWrite-Host 'héllo 🙂'\n2\texit 1\n")
		r.equal(r.must("grep", args{"pattern": "^Write.*héllo"}), "a.ps1:1:Write-Host 'héllo 🙂'")
		r.must("edit", args{"path": "a.ps1", "old_text": "exit 1", "new_text": "exit 0\n# é"})
		r.equal(r.get("a.ps1"), wide("Write-Host 'héllo 🙂'\r\nexit 0\r\n# é\r\n"))
		r.must("write", args{"path": "a.ps1", "content": "x\n"})
		r.equal(r.get("a.ps1"), mark+wide("x\r\n")[2:])

		r.put("broken", wide("abc")+"\xd8\xd8")
		r.fails("not UTF-8 text", "edit", args{"path": "broken", "old_text": "abc", "new_text": "x"})

		const token = "made-up-token-4f9a7c21d3e8b6"
		r.put(".env", wide("API_TOKEN="+token+"\r\n"))
		if shown := r.must("read", args{"path": ".env"}); strings.Contains(shown, token) {
			t.Errorf("a secret was shown: %s", shown)
		}
	}
}

func TestGrepAcrossLines(t *testing.T) {
	r := newRig(t, event.ModeEdit)
	r.put("a.go", "type A struct {\r\n\tName string\r\n}\r\n\r\ntype B struct {\r\n}")
	for _, c := range []struct {
		args args
		want string
	}{
		{args{"pattern": `struct \{\n\}$`}, "a.go:5:type B struct {\na.go:6:}"},
		{args{"pattern": "{\n\tName", "literal": true}, "a.go:1:type A struct {\na.go:2:\tName string"},
		{args{"pattern": `^TYPE A[\s\S]*?\}`, "ignore_case": true}, "a.go:1:type A struct {\na.go:2:\tName string\na.go:3:}"},
		{args{"pattern": `string\s+\}`, "multiline": true}, "a.go:2:\tName string\na.go:3:}"},
		{args{"pattern": `string\s+\}`}, "No matches."},
		{args{"pattern": `t.*?\{\n`, "limit": 1, "files_only": true}, "a.go"},
	} {
		r.equal(r.must("grep", c.args), c.want)
	}
}

func TestANameThatIsNearlyRight(t *testing.T) {
	r := newRig(t, event.ModeEdit)
	r.put("Shot 9.41\u202fAM cafe\u0301.txt", "seen")
	r.put("src/lib/parser.tsx", "x")
	if shown := r.must("read", args{"path": "shot 9.41 AM café.txt"}); !strings.HasSuffix(shown, "1\tseen\n") {
		t.Errorf("a name that looks the same gave %q", shown)
	}
	for _, wrong := range []string{"src/lib/parser.ts", "src/lib/praser.tsx", "lib/parser.tsx"} {
		r.fails("Did you mean src/lib/parser.tsx?", "read", args{"path": wrong})
		r.fails("Did you mean src/lib/parser.tsx?", "edit", args{"path": wrong, "old_text": "x", "new_text": "y"})
	}
	r.fails("Did you mean src/lib?", "grep", args{"pattern": "x", "path": "lib"})
	if said := r.fails("does not exist", "read", args{"path": "unrelated.md"}); strings.Contains(said, "mean") {
		t.Errorf("an unrelated name gave %q", said)
	}
}

func TestAnEditThatDiffersInIndentation(t *testing.T) {
	const tabs = "func f() {\n\tif x {\n\t\ta()\n\t}\n}\n"
	for name, c := range map[string]struct{ file, from, to, want string }{
		"spaces for tabs":    {tabs, "    if x {\n        a()\n", "    if x {\n        for {\n            a()\n        }\n", "func f() {\n\tif x {\n\t\tfor {\n\t\t\ta()\n\t\t}\n\t}\n}\n"},
		"dedented":           {tabs, "if x {\n\ta()\n}", "b()", "func f() {\n\tb()\n}\n"},
		"dedented spaces":    {tabs, "if x {\n  a()\n}", "if y {\n  b()\n}", "func f() {\n\tif y {\n\t\tb()\n\t}\n}\n"},
		"first line bare":    {tabs, "if x {\n        a()\n    }", "if y {\n        b()\n    }", "func f() {\n\tif y {\n\t\tb()\n\t}\n}\n"},
		"too deep, and CRLF": {"if a:\r\n  b\r\n", "    if a:\n      b\n", "    if a:\n      b\n    c\n", "if a:\r\n  b\r\nc\r\n"},
		"two places":         {"\ta()\n\t\ta()\n", "    a()", "    b()", ""},
		"another structure":  {"if a:\n    b\nc\n", "if a:\n    b\n    c", "d", ""},
		"left of the margin": {"a\n", "    a", "b", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, event.ModeEdit)
			r.put("f", c.file)
			edit := args{"path": "f", "old_text": c.from, "new_text": c.to}
			if c.want == "" {
				r.fails("other whitespace", "edit", edit)
				c.want = c.file
			} else {
				r.must("edit", edit)
			}
			r.equal(r.get("f"), c.want)
		})
	}
}

func TestNoCommandWaitsForAPerson(t *testing.T) {
	needsUnix(t)
	r := newRig(t, event.ModeAuto)
	caller := r.box.currentCaller()
	caller.Env = caller.Env.With(map[string]string{"EDITOR": "false", "GIT_EDITOR": "false"})
	r.box.Use(caller)
	r.put("askpass", "#!/bin/sh\ntouch asked\n")
	said := r.must("bash", args{"command": `chmod +x askpass; git init -q
		git config user.name n; git config user.email n@example.com; git config core.askPass ./askpass
		git commit -q --allow-empty -m kept && git commit -q --allow-empty --amend && git log --format=%s
		printf 'protocol=https\nhost=example.invalid\n' | git credential fill 2>/dev/null || test -e asked || echo refused`})
	r.equal(said, "kept\nrefused\n")
}
