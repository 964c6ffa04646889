package mcp

import (
	"maps"

	"taskhost/host/config"
)

// Computer returns the preset for computer use, which is kept to looking, clicking and typing.
func Computer(c *config.Config) Spec {
	server := c.Computer()
	env := map[string]string{
		"CUA_DRIVER_RS_TELEMETRY_ENABLED": "false",
		"CUA_DRIVER_RS_UPDATE_CHECK":      "false",
		"CUA_TELEMETRY_ENABLED":           "false",
		"DO_NOT_TRACK":                    "1",
	}
	maps.Copy(env, server.Env)
	server.Env = env
	return Spec{
		MCPServer: server,
		Only:      []string{"list_windows", "get_window_state", "get_desktop_state", "click", "type_text", "press_key", "hotkey"},
		Hidden:    []string{"screenshot_out_file"}, // it writes to any path, past the task's fence
	}
}
