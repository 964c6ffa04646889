package config

// ComputerServer names the MCP server behind computer use. It runs only for a task that turns that on.
const ComputerServer = "computer"

// Computer returns the server for computer use: the config's, or else cua-driver.
func (c *Config) Computer() MCPServer {
	if server, configured := c.MCP[ComputerServer]; configured {
		return server
	}
	return MCPServer{Command: []string{"cua-driver", "mcp"}}
}
