//go:build unix

package external

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"taskhost/host/config"
	"taskhost/host/external/transport"
)

func TestAnAgentIsRecognisedByItsNameOrProgram(t *testing.T) {
	for command, want := range map[string]string{
		"pi pi-acp":                         "pi-acp",
		"work /opt/claude/bin/opencode acp": "opencode",
		"work npx -y @agentclientprotocol/claude-agent-acp":   "claude",
		"work node /home/claude/node_modules/pi-acp/index.js": "pi-acp",
		"work my-agent --model claude-sonnet":                 "",
		"api my-agent":                                        "",
	} {
		words := strings.Fields(command)
		if got, _ := footprintOf(target{name: words[0], Launch: transport.Launch{Command: words[1:]}}); got.mark != want {
			t.Errorf("%s: got %q", command, got.mark)
		}
	}
}

func TestAnAgentGetsItsOwnFoldersAndProviders(t *testing.T) {
	home, moved := t.TempDir(), t.TempDir()
	settings := "[model_providers.local]\nbase_url = \"http://localhost:8080/v1\"\n"
	if err := os.WriteFile(filepath.Join(moved, "config.toml"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	env := config.Env{"HOME=" + home, "CODEX_HOME=" + moved, "OPENAI_BASE_URL=https://Gateway.test/v1", "SHOP_BASE_URL=http://localhost:3000"}
	codex := target{name: "codex", Launch: transport.Launch{Command: []string{"codex-acp"}, Env: env}}
	needs := codex.needs(map[string]config.MCPServer{"docs": {URL: "https://docs.test:8443/mcp"}, "local": {Command: []string{"x"}}})
	if got := fmt.Sprint(needs.Hosts); got != "[api.openai.com auth.openai.com chatgpt.com gateway.test localhost:8080 docs.test:8443]" {
		t.Errorf("its hosts are %s", got)
	}
	if !slices.Equal(needs.State, []string{moved}) || !slices.Contains(needs.Settings, filepath.Join(moved, "config.toml")) {
		t.Errorf("got %+v", needs)
	}
}
