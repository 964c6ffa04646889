package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"taskhost/host/config"
	"taskhost/host/workspace/files"
)

// Policy says what a command may do. It may read whatever is not hidden. It may
// write its task's temporary folder, the build caches and what is named here.
// In every list but Folders, a path may start with "~".
type Policy struct {
	// Folders are the task's. In them, the names in [files.CommandNames] stay read-only.
	Folders []string
	// ReadOnly keeps the command from writing Folders.
	ReadOnly bool
	// Env is the sender's environment, which locates the home folder and the caches.
	Env config.Env
	// Profile lists taskhost's own folders, which are hidden except for Folders.
	Profile []string
	// Writable and Hidden add to the defaults.
	Writable, Hidden []string
	// Protected lists further paths with one of those names, which the sandbox's own search may not reach.
	Protected []string
	// Agent is set when the command is a hosted agent.
	Agent Agent
}

// Agent is what a hosted agent needs beyond an ordinary command.
type Agent struct {
	// State lists its own files and folders. They are writable, even those that hold its login.
	State []string
	// Settings lists the files and folders that it takes commands from. They can only be read.
	Settings []string
	// Caches lists folders that it can write like a build cache, with no effect outside.
	Caches []string
	// Hosts can be reached without a question, as the proxy names them. A name
	// may start with "*.". One on this machine's loopback appears at the same port inside.
	Hosts []string
}

// credentialStores are the usual places of keys and logins, from the home folder.
var credentialStores = []string{
	// Keys and passwords.
	".ssh", ".gnupg", ".password-store", ".netrc", ".git-credentials", ".config/git/credentials", ".pgpass", ".my.cnf",
	".local/share/keyrings", ".local/share/kwalletd", ".config/op", ".config/sops", ".vault-token", ".Xauthority",
	"Library/Keychains", ".bash_history", ".zsh_history",
	// Clouds and forges.
	".aws", ".azure", ".config/gcloud", ".kube", ".oci", ".config/doctl", ".fly", ".config/rclone", ".terraform.d/credentials.tfrc.json",
	".config/gh", ".config/glab-cli", ".config/hub",
	// Registries.
	".docker/config.json", ".config/containers/auth.json", ".npmrc", ".yarnrc.yml", ".pypirc", ".gem/credentials",
	".cargo/credentials", ".cargo/credentials.toml", ".m2/settings.xml", ".gradle/gradle.properties", ".config/composer/auth.json",
	".cache/huggingface/token", ".cache/huggingface/stored_tokens",
	// Browsers and mail.
	".mozilla", ".config/mozilla", ".thunderbird", ".config/google-chrome", ".config/chromium", ".config/BraveSoftware",
	".config/microsoft-edge", ".config/vivaldi", "snap/firefox", "snap/chromium", ".var/app",
	"Library/Cookies", "Library/Safari", "Library/Application Support/Google/Chrome", "Library/Application Support/Firefox",
	"Library/Application Support/BraveSoftware", "Library/Application Support/Microsoft Edge", "Library/Application Support/Arc",
	// Other agents' logins.
	".claude/.credentials.json", ".claude.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".qwen/oauth_creds.json",
	".local/share/opencode/auth.json", ".pi/agent/auth.json", ".config/goose/secrets.yaml", ".config/github-copilot",
	".copilot/config.json", ".config/cursor/auth.json", ".kimi/credentials",
}

// movedBy gives, for a folder in the home folder, the variable that can put it elsewhere.
var movedBy = [][2]string{
	{".config", "XDG_CONFIG_HOME"}, {".local/share", "XDG_DATA_HOME"}, {".local/state", "XDG_STATE_HOME"}, {".cache", "XDG_CACHE_HOME"},
	{".gnupg", "GNUPGHOME"}, {".cargo", "CARGO_HOME"}, {".docker", "DOCKER_CONFIG"}, {".kube", "KUBECONFIG"},
	{".config/gcloud", "CLOUDSDK_CONFIG"}, {".config/gh", "GH_CONFIG_DIR"}, {".cache/huggingface", "HF_HOME"},
	{".aws", "AWS_SHARED_CREDENTIALS_FILE"}, {".npmrc", "NPM_CONFIG_USERCONFIG"}, {".netrc", "NETRC"}, {".Xauthority", "XAUTHORITY"},
	{".claude", "CLAUDE_CONFIG_DIR"}, {".codex", "CODEX_HOME"}, {".pi/agent", "PI_CODING_AGENT_DIR"},
}

// InHome returns the places of files that programs keep in the home folder: the
// usual place of each, and any other that a variable in env gives it.
func InHome(env config.Env, names ...string) []string {
	var paths []string
	if home := env.Get("HOME"); filepath.IsAbs(home) {
		for _, name := range names {
			paths = append(paths, filepath.Join(home, name))
		}
	}
	for _, move := range movedBy {
		moved := env.Get(move[1])
		if !filepath.IsAbs(moved) || moved == os.DevNull {
			continue
		}
		for _, name := range names {
			if rest, inside := strings.CutPrefix(name+"/", move[0]+"/"); inside {
				paths = append(paths, filepath.Join(moved, rest))
			}
		}
	}
	return paths
}

// Hides reports whether a command under the policy is unable to read a path.
func (p Policy) Hides(path string) bool {
	return p.readRules(files.RealPath).sorted().access(files.RealPath(path)) == hidden
}

// HiddenPaths returns the real paths of the hidden places that exist.
func (p Policy) HiddenPaths() []string {
	var paths []string
	for _, r := range p.readRules(followIfPresent) {
		if r.Access == hidden && r.Path != "" {
			paths = append(paths, r.Path)
		}
	}
	return paths
}

// readRules returns the rules that decide what can be read. It passes each path through resolve.
func (p Policy) readRules(resolve func(string) string) layout {
	var rules layout
	own := p.expand(p.Agent.State, p.Agent.Settings)
	for _, store := range InHome(p.Env, credentialStores...) {
		if !withinAny(own, store) {
			rules = append(rules, rule{Path: resolve(store), Access: hidden})
		}
	}
	for _, path := range p.expand(p.Profile, p.Hidden) {
		rules = append(rules, rule{Path: resolve(path), Access: hidden})
	}
	for _, folder := range p.trusted(p.Folders) {
		rules = append(rules, rule{Path: p.checkoutOf(folder), Access: readable})
	}
	return rules
}

// checkoutOf returns the top of the worktree that a folder is in, if that lies
// in the profile, and otherwise the folder. Git needs to read all of a worktree.
func (p Policy) checkoutOf(folder string) string {
	for _, profile := range files.RealPaths(p.expand(p.Profile)...) {
		for top := folder; within(profile, top) && top != profile; top = filepath.Dir(top) {
			if info, err := os.Lstat(filepath.Join(top, ".git")); err == nil && !info.IsDir() {
				return top
			}
		}
	}
	return folder
}

// trusted resolves those of paths that exist. It leaves out any that passes
// through a link in a writable folder, since a command could have made that link.
func (p Policy) trusted(paths []string) []string {
	var resolved []string
	for _, path := range paths {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			continue
		}
		if target == path || !p.throughWritableLink(path) {
			resolved = append(resolved, target)
		}
	}
	return resolved
}

func (p Policy) throughWritableLink(path string) bool {
	folders := files.RealPaths(p.expand(p.Folders, p.Writable, p.Agent.State)...)
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Readlink(path); err == nil && withinAny(folders, files.RealPath(filepath.Dir(path))) {
			return true
		}
	}
	return false
}

func withinAny(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(folder, path) })
}

// expand joins lists of paths and makes them absolute. A relative one starts in the task's first folder.
func (p Policy) expand(lists ...[]string) []string {
	var paths []string
	for _, path := range slices.Concat(lists...) {
		switch home := p.Env.Get("HOME"); {
		case filepath.IsAbs(path):
			paths = append(paths, filepath.Clean(path))
		case strings.HasPrefix(path+"/", "~/"):
			if filepath.IsAbs(home) {
				paths = append(paths, filepath.Join(home, path[1:]))
			}
		case path != "" && len(p.Folders) > 0:
			paths = append(paths, filepath.Join(p.Folders[0], path))
		}
	}
	return paths
}
