package acp

import (
	"cmp"
	"os"
	"strings"

	"taskhost/eventlog/json"
	"taskhost/host/client"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/wire"
)

// LoginFlag is the flag that an editor adds to the adapter's command to log in on a terminal.
const LoginFlag = "login"

// The ids of the ways to log in.
const (
	authTerminal = "login"
	authRecheck  = "recheck"
)

// meet learns who the editor is from its first message, and starts the host
// while that is answered. An editor that skips initialize has no capabilities.
func (s *server) meet(r *rpc.Request) {
	var hello struct {
		acpv1.InitializeRequest
		InfoV2 acpv1.Implementation `json:"info"`
	}
	if r.Method == acpv1.MethodInitialize {
		// A field of the wrong type counts as absent.
		_ = json.UnmarshalWhatFits(r.Params, &hello)
	}
	s.editor = &hello.Capabilities
	forms := bool(s.editor.Elicitation.Form)
	s.Client.Name = "acp"
	if name := strings.Fields(strings.ToLower(cmp.Or(hello.Info.Name, hello.InfoV2.Name))); len(name) > 0 {
		joined := strings.Join(name, "-")
		s.Client.Name += ":" + joined[:runeStart(joined, 40)]
	}
	s.Client.Scopes = []wire.Scope{wire.Observe, wire.Drive}
	s.Client.Answers = wire.Answers{Permissions: true, Forms: forms, Unattended: !forms}
	s.Client.Start, s.Client.LoginPath, s.Client.OnNotice = true, true, s.noticed
	// Whichever request needs the host tries again, and reports the failure.
	s.spawn(func() { _, _ = s.host() })
}

// introduce answers initialize. There is no session/close, which would have to cancel.
func (s *server) introduce() acpv1.InitializeResult {
	result := acpv1.InitializeResult{
		ProtocolVersion: acpv1.Version,
		Info:            acpv1.Implementation{Name: "taskhost", Version: client.Version()},
	}
	can := &result.Capabilities
	can.Load, can.Prompt.Image, can.Prompt.EmbeddedContext, can.MCP.HTTP = true, true, true, true
	can.Session.List, can.Session.Resume, can.Session.Delete, can.Session.Title, can.Session.Directories = true, true, true, true, true
	result.Meta.Steering.Supported = true
	if login, ok := s.terminalLogin(); ok {
		result.AuthMethods = append(result.AuthMethods, login)
	}
	result.AuthMethods = append(result.AuthMethods, acpv1.AuthMethod{
		ID: authRecheck, Name: "Check again",
		Description: "Run `taskhost login` in a terminal, or name a model or an agent in config.toml; then check again.",
	})
	return result
}

// terminalLogin returns the method that logs in on a terminal, if the editor has one.
func (s *server) terminalLogin() (acpv1.AuthMethod, bool) {
	login := acpv1.AuthMethod{ID: authTerminal, Name: "Log in", Description: "Store a model provider's API key."}
	switch {
	case s.editor.Auth.Terminal:
		login.Type, login.Args = "terminal", []string{"--" + LoginFlag}
		return login, true
	case s.editor.Meta.TerminalAuth:
		program, err := os.Executable()
		command := map[string]any{"label": "taskhost login", "command": program, "args": []string{"acp", "--" + LoginFlag}}
		if home := os.Getenv("TASKHOST_HOME"); home != "" {
			command["env"] = map[string]string{"TASKHOST_HOME": home}
		}
		login.Meta, _ = json.Marshal(map[string]any{"terminal-auth": command}) // strings always encode
		return login, err == nil
	}
	return login, false
}

// authenticate takes no credentials. It succeeds once a task could run.
func (s *server) authenticate(h host, req acpv1.AuthenticateRequest) (any, error) {
	if req.MethodID != authRecheck && req.MethodID != authTerminal {
		return nil, invalid("there is no way to log in called %.80q", req.MethodID)
	}
	settings, err := call(h, wire.Settings, wire.SettingsRequest{Options: s.Options})
	if err == nil && settings.Problem != "" {
		err = wire.Errorf(wire.AuthRequired, "%s", settings.Problem)
	}
	return nil, err
}
