package acpv1

import (
	"fmt"
	"maps"
	"slices"

	"taskhost/eventlog/json"
	"taskhost/host/wire"
)

// MCPServer is an MCP server that a client lends to a session.
type MCPServer struct {
	Type    string   `json:"type,omitempty"` // "http" or "sse"; absent for stdio
	Name    string   `json:"name"`
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitzero"`
	Env     Pairs    `json:"env,omitzero"`
	URL     string   `json:"url,omitempty"`
	Headers Pairs    `json:"headers,omitzero"`
}

// Pairs is environment variables or headers: on the wire, a list of names and values.
type Pairs map[string]string

type pair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// MarshalJSON implements [json.Marshaler].
func (p Pairs) MarshalJSON() ([]byte, error) {
	return json.Marshal(convert(slices.Sorted(maps.Keys(p)), func(name string) pair { return pair{name, p[name]} }))
}

// UnmarshalJSON also takes an object, which some editors copy from their own settings.
func (p *Pairs) UnmarshalJSON(text []byte) error {
	if text[0] == '{' {
		return json.Unmarshal(text, (*map[string]string)(p))
	}
	var pairs []pair
	err := json.Unmarshal(text, &pairs)
	*p = Pairs{}
	for _, pair := range pairs {
		(*p)[pair.Name] = pair.Value
	}
	return err
}

// FromServer converts an MCP server.
func FromServer(s wire.MCPServer) MCPServer {
	pairs := Pairs{} // required, even when empty
	if len(s.Command) == 0 {
		maps.Copy(pairs, s.Headers)
		return MCPServer{Type: "http", Name: s.Name, URL: s.URL, Headers: pairs}
	}
	maps.Copy(pairs, s.Env)
	return MCPServer{Name: s.Name, Command: s.Command[0], Args: s.Command[1:], Env: pairs}
}

// Server converts the server. It fails for a transport other than stdio and HTTP.
func (s MCPServer) Server() (wire.MCPServer, error) {
	switch {
	case s.Command != "" && (s.Type == "" || s.Type == "stdio"):
		return wire.MCPServer{Name: s.Name, Command: append([]string{s.Command}, s.Args...), Env: s.Env}, nil
	case s.URL != "" && (s.Type == "" || s.Type == "http"):
		return wire.MCPServer{Name: s.Name, URL: s.URL, Headers: s.Headers}, nil
	}
	return wire.MCPServer{}, fmt.Errorf("MCP server %.80q needs a command, or a URL with the type \"http\"", s.Name)
}
