package guide

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func texts(g *Guide) (all []string) {
	for _, i := range g.Instructions {
		all = append(all, i.Text)
	}
	return all
}

func TestInstructionsRunFromTheRootDown(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{
		"AGENTS.md": "above the project", "profile/AGENTS.md": "mine",
		"mon projet é/.git": "gitdir: elsewhere", "mon projet é/AGENTS.md": "\ufeffroot\r\nrules\r\n",
		"mon projet é/a/b/AGENTS.md": "deep", "mon projet é/a/b/c/AGENTS.md": "below", "mon projet é/z/AGENTS.md": "beside",
	})
	g := Read(Places{Folder: filepath.Join(dir, "mon projet é/a/b"), Profile: filepath.Join(dir, "profile")})
	if want := []string{"mine", "root\nrules", "deep"}; !reflect.DeepEqual(texts(g), want) || g.Problems != nil {
		t.Errorf("got %q and problems %q, want %q", texts(g), g.Problems, want)
	}
	for _, name := range []string{"mon projet é/a/AGENTS.md", "mon projet é/AGENTS.md", "profile/skills/new/SKILL.md"} {
		g = Read(g.Places)
		if g.Stale() {
			t.Fatal("stale with no change")
		}
		write(t, dir, map[string]string{name: "changed"})
		if !g.Stale() {
			t.Errorf("not stale after writing %s", name)
		}
	}
}

func TestUTF16IsNamedAndNotGarbled(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{"AGENTS.md": "\xff\xfeh\x00i\x00"})
	if g := Read(Places{Folder: dir}); len(g.Instructions) > 0 || !strings.Contains(strings.Join(g.Problems, ""), "save it as UTF-8") {
		t.Errorf("got %q and problems %q", texts(g), g.Problems)
	}
}

func TestFilesThatAreLeftOutAreNamed(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{"private": "private", "p/.git": "", "p/a/AGENTS.md": strings.Repeat("x", MaxFileBytes+1), "p/a/b/RULES.md": "linked"})
	for link, target := range map[string]string{"p/AGENTS.md": "../private", "p/a/b/AGENTS.md": "RULES.md"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	g := Read(Places{Folder: filepath.Join(dir, "p/a/b")})
	if !reflect.DeepEqual(texts(g), []string{"linked"}) || len(g.Problems) != 2 || !strings.Contains(g.Problems[1], "larger than 256 KiB") {
		t.Errorf("got %q and problems %q", texts(g), g.Problems)
	}
}

func TestSkills(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{
		"home/.agents/skills/ship/SKILL.md": "---\ndescription: mine\n---\n",
		"home/.agents/skills/pdf/SKILL.md":  "---\r\nname: pdf\r\ndescription: >-\r\n  Fill in\r\n  forms.\r\nlicense: MIT\r\n---\r\nBody",
		"home/.agents/skills/pdf/forms.md":  "fields",
		"p/.claude/skills/ship/SKILL.md":    "---\ndescription: \"Use when: releasing\"\n---\ndescription: not this",
		"p/.agents/skills/README.md":        "no skill",
	})
	g := Read(Places{Folder: filepath.Join(dir, "p"), Home: filepath.Join(dir, "home")})
	if len(g.Skills) != 2 || g.Skills[0].Description != "Fill in forms." || g.Skills[1].Description != "Use when: releasing" || g.Problems != nil {
		t.Fatalf("got %+v and problems %q", g.Skills, g.Problems)
	}
	if text, err := g.Skill("pdf").LoadFile("forms.md"); text != "fields" {
		t.Errorf("got %q, %v", text, err)
	}
	if text, err := g.Skill("pdf").LoadFile("../ship/SKILL.md"); err == nil {
		t.Errorf("read %q from outside the skill", text)
	}
}

func TestClaudesFilesAndImports(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{
		"home/.claude/CLAUDE.md": "mine @~/style.md", "home/style.md": "style", "secret": "secret",
		"p/.git": "", "p/CLAUDE.md": "root: see @docs/a\\ b.md, @../secret and @types/node. Not me@no.md or `@no.md`\n```\n@no.md\n```",
		"p/docs/a b.md": "imported (@c.md)", "p/docs/c.md": "@../CLAUDE.md again", "p/no.md": "no",
		"p/sub/AGENTS.md": "agents", "p/sub/CLAUDE.md": "no",
	})
	places := Places{Folder: filepath.Join(dir, "p/sub"), Home: filepath.Join(dir, "home")}
	g := Read(places)
	var firstWords []string
	for _, text := range texts(g) {
		firstWords = append(firstWords, strings.Fields(text)[0])
	}
	if got := strings.Join(firstWords, " "); got != "mine style root: imported @../CLAUDE.md agents" || len(g.Problems) != 1 || !strings.Contains(g.Problems[0], "outside") {
		t.Errorf("got %q and problems %q", got, g.Problems)
	}
	write(t, dir, map[string]string{"p/docs/c.md": "changed"})
	if !g.Stale() {
		t.Error("not stale after an import changed")
	}
}

func TestAnAbsoluteLinkWithinTheProjectIsFollowed(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{"docs/rules.md": "rules"})
	if err := os.Symlink(filepath.Join(dir, "docs", "rules.md"), filepath.Join(dir, "AGENTS.md")); err != nil {
		t.Skip(err)
	}
	if g := Read(Places{Folder: dir}); !reflect.DeepEqual(texts(g), []string{"rules"}) {
		t.Errorf("got %q and problems %q", texts(g), g.Problems)
	}
}

func TestAHomeThatIsARepositoryIsNotOpenToItsDownloads(t *testing.T) {
	home := t.TempDir()
	write(t, home, map[string]string{".git": "", "diary": "private", "download/AGENTS.md": "@../diary"})
	if g := Read(Places{Folder: filepath.Join(home, "download"), Home: home}); len(g.Instructions) != 1 || len(g.Problems) != 1 {
		t.Errorf("got %q and problems %q", texts(g), g.Problems)
	}
}

func TestArgumentsAreFilledIn(t *testing.T) {
	got := fillIn("$ARGUMENTS|$0|$1|$ARGUMENTS[2]|$5|$10", `it's "two $0" c`)
	if want := `it's "two $0" c|it's|two $0|c|$5|$10`; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add("---\ndescription: |\n  a\n\n  b\n---")
	f.Add("---\ndescription: '")
	f.Fuzz(func(t *testing.T, text string) {
		front, body := splitFrontMatter(strings.ToValidUTF8(text, ""))
		imports(body)
		fillIn(body, text)
		if got := field(front, "description"); strings.Contains(got, "\n") || !utf8.ValidString(got) || utf8.RuneCountInString(got) > maxDescription {
			t.Errorf("got %q", got)
		}
	})
}
