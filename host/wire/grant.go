package wire

// The methods about standing permissions.
var (
	Grants = Method[GrantsRequest, GrantList]{"grant.list", Observe}
	Allow  = Method[AllowRequest, Grant]{"grant.add", Administer}
	// Revoke answers with the grants that it removed.
	Revoke = Method[RevokeRequest, GrantList]{"grant.revoke", Administer}
)

// SettingUnattended is the id of the setting for [event.Options.Unattended]. Its values are "true" and "false".
const SettingUnattended = "unattended"

// Grant is a standing permission in one project.
type Grant struct {
	ID      string `json:"id"`
	Project string `json:"project"`
	Kind    string `json:"kind"` // "command", "prefix", "read", "write", "tool", "host" or "project"
	Rule    string `json:"rule"`
	Text    string `json:"text"` // what it allows, for a person
}

// GrantsRequest lists a project's grants, or every project's if Project is empty.
type GrantsRequest struct {
	Project string `json:"project,omitempty"`
}

// GrantList holds grants, oldest first.
type GrantList struct {
	Grants []Grant `json:"grants"`
}

// AllowRequest grants a shell command, or else a host, in a project.
type AllowRequest struct {
	Project string `json:"project"`
	Command string `json:"command,omitempty"`
	// Prefix lets any literal arguments follow the command's words.
	Prefix bool `json:"prefix,omitempty"`
	// Host is what sandboxed commands may connect to: NAME, *.NAME or NAME:PORT.
	Host string `json:"host,omitempty"`
}

// RevokeRequest removes the grants with these ids, and all of Project's. An
// unknown id is [NotFound], and then nothing is removed.
type RevokeRequest struct {
	IDs     []string `json:"ids,omitempty"`
	Project string   `json:"project,omitempty"`
}
