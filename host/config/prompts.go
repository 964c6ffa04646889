package config

// withoutPrompts keeps programs from waiting for a person, who would never see
// them ask. A tool has no terminal, but an editor or a password dialog needs none.
func (e Env) withoutPrompts() Env {
	return e.Without("SSH_ASKPASS", "SUDO_ASKPASS", "GPG_TTY").With(map[string]string{
		// An editor that changes nothing accepts the message or plan that was proposed.
		"EDITOR":              "true",
		"VISUAL":              "true",
		"GIT_EDITOR":          "true",
		"GIT_SEQUENCE_EDITOR": "true",
		"GH_EDITOR":           "true",
		"HGEDITOR":            "true",
		"JJ_EDITOR":           "true",

		"PAGER":     "cat",
		"GIT_PAGER": "cat",
		"GH_PAGER":  "cat",
		"MANPAGER":  "cat",
		"AWS_PAGER": "",

		"GIT_ASKPASS":         "", // An empty value also turns off core.askPass.
		"GIT_TERMINAL_PROMPT": "0",
		"GCM_INTERACTIVE":     "never",
		"SSH_ASKPASS_REQUIRE": "never",
		"DEBIAN_FRONTEND":     "noninteractive",
	})
}
