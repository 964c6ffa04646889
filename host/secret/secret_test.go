package secret

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/account"
	"taskhost/host/config"
	"taskhost/projections"
)

func put(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// In each line, what is between « and » must be masked, and the rest must stay.
func TestDotenv(t *testing.T) {
	for _, marked := range []string{
		"PORT=3000", "NODE_ENV=development", "POSTGRES_PASSWORD=postgres", "SECRET_KEY=Changeme", "TOKEN_TTL=1h30m15s00",
		"MAX_TOKENS=100000000", "MODEL=claude-sonnet-4-5-20250929", "SESSION_COOKIE_NAME=my_session_cookie",
		"GOOGLE_APPLICATION_CREDENTIALS=/etc/keys/account.json", "TOKEN_URL=https://example.test/oauth/token",
		"API_KEY=${OTHER_API_KEY}", "TENANT=123e4567-e89b-12d3-a456-426614174000", "API_KEY=", "no setting",
		"DB_PASSWORD=«tr0ub4dor&3»", "\uFEFFexport API_KEY = '«a b c d 1 2»' # mine\r", `TOKEN="«quo\"ted-1»"`, "SMTP_PASS=«s3cr3t#pw» # old",
		"# OLD_TOKEN=«commented-0ut»", "STRIPE=«sk_live_abcdefghijklmnop»", "WHATEVER=«9f86d081884c7d659a2feaa0c55ad015»",
		"AWS_SECRET_ACCESS_KEY=«/Jalr1XUtnFEMI0K7MDENG/bPxRfiCY»", "DATABASE_URL=postgres://app:«p%40ss-word»@db:5432/app?sslmode=require",
		"SENTRY_DSN=https://«0123456789abcdef0123»@sentry.test/1", "MAPS=https://example.test/?a=b&api_key=«abc-12345»",
		"SLACK_WEBHOOK_URL=https://hooks.test/services/T00/«Xk2b9Qw7Lm4Zp1Rt8Vc3»", "BROKEN=\"open\nTOKEN=\"«after-br0ken»\"",
		"PRIVATE_KEY=\"«-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\n-----END KEY-----»\"",
	} {
		folder := t.TempDir()
		text := strings.NewReplacer("«", "", "»", "").Replace(marked)
		put(t, filepath.Join(folder, ".env"), text+"\n")
		want := marked
		if before, rest, found := strings.Cut(marked, "«"); found {
			_, after, _ := strings.Cut(rest, "»")
			want = before + "*" + after
		}
		mask := Known(config.Caller{}, &projections.State{Folder: folder})
		if got := mask.Replace(text, "*"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if back := string(mask.Restore(mask.Bytes([]byte(text)))); back != text {
			t.Errorf("%q came back as %q", text, back)
		}
	}
}

func TestEverySourceIsKnown(t *testing.T) {
	data, repository, worktree := t.TempDir(), t.TempDir(), t.TempDir()
	book := account.Book{Active: "default"}.With("work", account.Keys{"openai": {Key: "hidden-account-1"}})
	if err := book.Save(data); err != nil {
		t.Fatal(err)
	}
	put(t, filepath.Join(worktree, ".git"), "")
	put(t, filepath.Join(worktree, ".env"), "TOKEN=hidden-above-1")
	put(t, filepath.Join(worktree, "app/server/.env.production"), "TOKEN=hidden-below-1")
	put(t, filepath.Join(worktree, "app/.env.example"), "TOKEN=shown-example-1")
	put(t, filepath.Join(repository, ".env"), "TOKEN=hidden-project-1")
	mask := Known(config.Caller{
		DataDir: data,
		Env: config.Env{
			"ANTHROPIC_AUTH_TOKEN=hidden-auth-1", "GITHUB_TOKEN=hidden-github-1", "MINE=hidden-named-1",
			"HTTPS_PROXY=http://me:hidden-proxy-1@proxy:3128", "GITHUB_SHA=shown0123456789abcdef0123456789abcdef",
		},
		Config: &config.Config{
			Providers: map[string]config.Provider{"p": {KeyEnv: "MINE", Headers: map[string]string{
				"Authorization": "Bearer hidden-bearer-1", "X-Gate": "hidden-any-header-1", "X-Title": "shown as it is written",
			}}},
			Agents: map[string]config.Agent{"a": {Env: map[string]string{"API_KEY": "hidden-agent-1", "A_MODEL": "shown-model-4-5-2025"}}},
			MCP:    map[string]config.MCPServer{"m": {Command: []string{"shown-server-1", "--token", "hidden-flag-1"}}},
		},
	}, &projections.State{Folder: filepath.Join(worktree, "app"), Worktree: &event.Worktree{Repository: repository}})

	for source := range strings.FieldsSeq("account above below project auth github named proxy bearer any-header agent flag") {
		if value := "hidden-" + source + "-1"; mask.Replace(value, "*") != "*" {
			t.Errorf("%s is not masked", value)
		}
	}
	const shown = "shown-example-1 shown0123456789abcdef0123456789abcdef shown as it is written shown-model-4-5-2025 shown-server-1"
	if got := mask.Text(shown); got != shown {
		t.Errorf("ordinary values became %q", got)
	}
}

func TestAShortSecretCannotBeGuessedFromItsLabel(t *testing.T) {
	label := func(data string) string {
		return Of(config.Caller{DataDir: data, Env: config.Env{"PASSWORD=hunter22"}}).Text("hunter22")
	}
	data := t.TempDir()
	first := label(data)
	if again, elsewhere := label(data), label(t.TempDir()); again != first || elsewhere == first {
		t.Errorf("labels: %s, again %s, in another profile %s", first, again, elsewhere)
	}
}

// Logs hold labels of this form, and revert restores keys from them.
func TestTheLabelOfAKeyIsStable(t *testing.T) {
	const key = "sk-test-0123456789abcdef"
	got := Of(config.Caller{DataDir: t.TempDir(), Env: config.Env{"OPENAI_API_KEY=" + key}}).Text(key)
	if want := "[masked key " + event.Hash([]byte(key))[:8] + "]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("A=\"b\\\"\nc\" # d\n#export TOKEN='e1234567'\r\nU=a://b:c@d/e?key=f")
	f.Fuzz(func(t *testing.T, text string) {
		for name, value := range settings(text) {
			if !strings.Contains(text, value) {
				t.Errorf("%q is not in the file", value)
			}
			Mask{}.withSetting(name, value)
		}
	})
}
