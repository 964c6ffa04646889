package external

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"taskhost/host/config"
	"taskhost/host/safefile"
	"taskhost/host/sandbox"
)

// footprint is what an agent uses outside a task's folders. Paths are from the home folder.
type footprint struct {
	// mark is the word by which the agent is recognised in its name or its command.
	mark string
	// state is where it keeps its sessions and its login.
	state []string
	// settings are what it takes commands and addresses from. A command that
	// could write them would run outside the sandbox the next time that the agent does.
	// A name that ends in "/" is a folder, and is made if it is missing, so that it can be protected.
	settings []string
	// caches are folders that it must write, but whose changes must not last.
	caches []string
	hosts  []string
}

func footprints() []footprint {
	in := func(folder string, names ...string) (paths []string) {
		for _, name := range names {
			paths = append(paths, folder+"/"+name)
		}
		return paths
	}
	anthropic := []string{"api.anthropic.com", "console.anthropic.com", "platform.claude.com", "claude.ai"}
	openai := []string{"api.openai.com", "auth.openai.com", "chatgpt.com"}
	google := []string{"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"}
	copilot := []string{"*.githubcopilot.com"}
	many := slices.Concat(anthropic, openai, google, copilot, []string{
		"openrouter.ai", "api.groq.com", "api.mistral.ai", "api.x.ai", "api.deepseek.com", "api.cerebras.ai",
	})
	return []footprint{
		{
			mark: "claude", state: []string{".claude"}, hosts: anthropic,
			settings: append(in(".claude", "settings.json", "settings.local.json", "CLAUDE.md", "local",
				"hooks/", "commands/", "agents/", "skills/", "plugins/"), ".claude.json"),
		},
		{
			mark: "codex", state: []string{".codex"}, hosts: openai,
			settings: in(".codex", "config.toml", "hooks.json", "AGENTS.md", "rules/", "plugins/", "packages"),
		},
		{
			mark: "opencode", state: []string{".local/share/opencode", ".local/state/opencode"}, hosts: append(many, "opencode.ai", "models.dev"),
			settings: append(in(".config/opencode", "opencode.json", "opencode.jsonc", "config.json"), ".local/share/opencode/bin/"),
			caches:   []string{".config/opencode"},
		},
		{
			mark: "pi-acp", state: []string{".pi/agent", ".pi/pi-acp"}, hosts: many,
			settings: in(".pi/agent", "settings.json", "models.json", "AGENTS.md", "extensions/", "skills/", "bin/", "npm", "git"),
		},
		{
			mark: "gemini", state: []string{".gemini"}, hosts: google,
			settings: in(".gemini", "settings.json", "extensions/", "commands/", ".env"),
		},
		{
			mark: "copilot", state: []string{".copilot"}, hosts: append(copilot, "api.github.com"),
			settings: in(".copilot", "mcp-config.json", "hooks/", "pkg"),
		},
		{
			mark: "goose", state: []string{".local/share/goose", ".local/state/goose"}, hosts: many,
			settings: in(".config/goose", "config.yaml", "secrets.yaml"),
		},
		{
			mark: "cursor", state: []string{".cursor", ".config/cursor"}, hosts: []string{"*.cursor.sh"},
			settings: in(".cursor", "mcp.json", "hooks.json", "extensions/"),
		},
		{
			mark: "qwen", state: []string{".qwen"}, hosts: []string{"*.qwen.ai", "dashscope.aliyuncs.com"},
			settings: in(".qwen", "settings.json", "extensions/", ".env"),
		},
		{
			mark: "kimi", state: []string{".kimi"}, hosts: []string{"api.kimi.com", "auth.kimi.com", "api.moonshot.ai"},
			settings: in(".kimi", "config.toml", "mcp.json"),
		},
	}
}

// footprintOf recognises an agent by its name, or else by its program or package.
func footprintOf(t target) (f footprint, known bool) {
	all := footprints()
	words := []string{t.name + "-acp", filepath.Base(t.Command[0])}
	for _, arg := range t.Command[1:] {
		// Only a package counts. Another argument, such as a model's name, could unhide the wrong agent's login.
		if _, path, installed := strings.Cut(arg, "node_modules/"); installed || strings.HasPrefix(arg, "@") || strings.Contains(arg, "-acp") {
			words = append(words, cmp.Or(path, arg))
		}
	}
	for _, word := range words {
		if i := slices.IndexFunc(all, func(f footprint) bool { return hasWord(word, f.mark) }); i >= 0 {
			return all[i], true
		}
	}
	return footprint{state: []string{"." + t.name, ".local/share/" + t.name, ".local/state/" + t.name}}, false
}

// hasWord reports whether text has word in it, with no letter directly before.
func hasWord(text, word string) bool {
	return regexp.MustCompile(`(^|[^a-z])` + word).MatchString(text)
}

// providerPrefixes start the names of the variables that can give an agent's provider another address.
var providerPrefixes = []string{"ANTHROPIC", "OPENAI", "AZURE", "GOOGLE", "GEMINI", "OLLAMA", "OPENROUTER", "COPILOT", "KIMI"}

// needs returns what the agent must be able to use inside the sandbox. It also
// creates a well-known agent's folders, because the agent could not create them from inside.
func (t target) needs(servers ...map[string]config.MCPServer) sandbox.Agent {
	f, known := footprintOf(t)
	place := func(names []string) (paths []string) {
		for _, name := range names {
			if places := sandbox.InHome(t.Env, name); len(places) > 0 {
				paths = append(paths, places[len(places)-1])
			}
		}
		return paths
	}
	agent := sandbox.Agent{State: place(f.state), Settings: place(f.settings), Caches: place(f.caches), Hosts: f.hosts}
	if known {
		guarded := slices.DeleteFunc(f.settings, func(name string) bool { return !strings.HasSuffix(name, "/") })
		for _, folder := range slices.Concat(agent.State, agent.Caches, place(guarded)) {
			_ = os.MkdirAll(folder, 0o700) // the agent reports a folder that it cannot use
		}
	}

	// A person may have pointed the agent at another provider, in its environment or its settings.
	var texts []string
	for _, entry := range t.Env {
		// A variable such as BASE_URL is the project's own, and says nothing of a provider.
		if prefix, _, _ := strings.Cut(entry, "_"); slices.Contains(providerPrefixes, prefix) {
			texts = append(texts, entry)
		}
	}
	for _, file := range agent.Settings {
		text, _ := safefile.ReadFile(file) // most are folders, or absent
		texts = append(texts, string(text))
	}
	var addresses []string
	baseURL := regexp.MustCompile(`(?i)(?:base_?url|api_base|(?:openai|anthropic|ollama)_host)["']?\s*[:=]\s*["']?(https?://[^\s"',}]+)`)
	for _, match := range baseURL.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		addresses = append(addresses, match[1])
	}
	for _, group := range servers {
		for _, name := range slices.Sorted(maps.Keys(group)) {
			addresses = append(addresses, group[name].URL)
		}
	}
	for _, address := range addresses {
		if u, err := url.Parse(address); err == nil {
			if host, _, err := sandbox.Destination(u); err == nil {
				agent.Hosts = append(agent.Hosts, host)
			}
		}
	}
	return agent
}
