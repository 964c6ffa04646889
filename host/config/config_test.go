package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func load(t *testing.T, text string) (*Config, error) {
	path := filepath.Join(t.TempDir(), "my cönfig.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestAFileFromWindowsLoads(t *testing.T) {
	c, err := load(t, "\ufeffmodel = \"anthropic/m\"\r\n[agents.claude]\r\ncommand = ['C:\\a b\\é.exe']\r\nenv = { NAME = \"v\" }\r\n")
	if err != nil || c.Model != "anthropic/m" || c.Agents["claude"].Command[0] != `C:\a b\é.exe` {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"model = 'a/b'\n\n[agents.x]\ncomand = ['y']": `line 4: unknown key "agents.x.comand"`,
		"\nmodel = a/b":                           "line 2",
		"\n\nnotify = 'say'":                      "line 3: this string should be a list",
		"[mcp.x]\nenv = { PORT = 80 }":            "line 2: this integer should be text in quotes",
		"# é\r\nmode = “ask”":                     "line 2: unexpected character U+201C",
		"mode =\u00a0'ask'":                       "unexpected character U+00A0",
		"mode = true":                             "should be text in quotes",
		"limits.steps = '5'":                      "should be a whole number",
		"limits = 5":                              "should be a table",
		"limits.steps = -1":                       "negative",
		"models.'openai/m'.context = -1":          "negative",
		"models.'m'.context = 1":                  `models."m" names no model`,
		"models.'opnai/m'.context = 1":            `models."opnai/m" names no model`,
		"providers.openai.key_env = 'sk-a'":       "key_env must be a variable's bare name",
		"mcp.x.url = 'localhost:80'":              "mcp.x.url",
		"\xff\xfem\x00":                           "save it as UTF-8",
		"mode = 'yolo'":                           `mode is "yolo"`,
		"[providers.local]\nurl = 'localhost:80'": "providers.local.url",
		"[mcp.x]":                                 "mcp.x needs",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

func TestAKeyAndItsURLComeFromOneSource(t *testing.T) {
	stored := map[string]Credential{"openai": {"stored", "https://api.openai.com/v1"}}
	for _, c := range []struct {
		name, config string
		env          Env
		want         string
	}{
		{"stored", "", nil, "responses https://api.openai.com/v1 stored"},
		{"a URL from the environment gets no stored key", "", Env{"OPENAI_BASE_URL=http://e/v1/"}, "chat http://e/v1 "},
		{"the environment wins", "", Env{"OPENAI_API_KEY=env"}, "responses https://api.openai.com/v1 env"},
		{"a configured URL gets neither key", "[providers.openai]\nurl = 'http://c'", Env{"OPENAI_API_KEY=env"}, "chat http://c "},
		{"unless it names one", "[providers.openai]\nurl = 'http://c'\nkey_env = 'K'", Env{"K=k"}, "chat http://c k"},
	} {
		conf, err := load(t, c.config)
		if err != nil {
			t.Fatal(err)
		}
		e := conf.Endpoints(c.env, stored)["openai"]
		if got := string(e.Format) + " " + e.URL + " " + e.Key; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestToolsGetNoKeysUnlessConfigured(t *testing.T) {
	conf, _ := load(t, "pass_env = ['ANTHROPIC_API_KEY']\n[providers.x]\nurl = 'http://x'\nkey_env = 'X'")
	caller := Caller{Config: conf, Env: Env{"OPENAI_API_KEY=a", "ANTHROPIC_API_KEY=b", "X=c", "PATH=/bin"}}
	if got := caller.ToolEnv(); !slices.Equal(got, Env{"ANTHROPIC_API_KEY=b", "PATH=/bin"}.withoutPrompts()) {
		t.Errorf("got %q", got)
	}
	if Env(nil).Without() == nil {
		t.Error("an empty environment is nil, which would inherit the host's")
	}
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{"mode = 1", "é = ", "[sandbox]\nhidden = [\"a\"]", "[projects.\"~/a\"]\nsetup = 'x'\n[hosts.a]\n[providers.b]\nurl = 'http://b'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := load(t, text); err == nil {
			c.Endpoints(nil, nil)
		} else if !strings.Contains(err.Error(), "cönfig.toml") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
