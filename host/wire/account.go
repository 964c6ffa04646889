package wire

// The methods about accounts. Logout and SwitchAccount end every connection
// of the account that they leave, the caller's included, as [AccountChanged].
var (
	Accounts      = Method[None, AccountList]{"account.list", Observe}
	Login         = Method[LoginRequest, LoginResult]{"account.login", Administer}
	Logout        = Method[LogoutRequest, AccountChange]{"account.logout", Administer}
	SwitchAccount = Method[SwitchRequest, AccountChange]{"account.switch", Administer}
)

// AccountList describes the profile's accounts, and the providers that a key can be stored for.
type AccountList struct {
	Accounts  []Account `json:"accounts"`
	Providers []string  `json:"providers"`
	// Connections lists the providers that the caller can use now.
	Connections []Connection `json:"connections,omitempty"`
}

// Connection says where a provider's requests go.
type Connection struct {
	Provider string `json:"provider"`
	URL      string `json:"url"`
	Stored   bool   `json:"stored,omitempty"` // it uses the account's key, not the environment or the config
}

// Account is a named set of credentials and the tasks made under it.
type Account struct {
	Name      string   `json:"name"`
	Active    bool     `json:"active"`
	Providers []string `json:"providers"` // those with a stored key
}

// LoginRequest checks a key against its provider and stores it.
type LoginRequest struct {
	Account  string `json:"account,omitempty"` // created if new; the active one if empty
	Provider string `json:"provider"`
	Key      string `json:"key"`
	URL      string `json:"url,omitempty"` // stored with the key; the provider's own if empty
	Replace  bool   `json:"replace,omitempty"`
}

// LoginResult confirms a stored key.
type LoginResult struct {
	Account  string   `json:"account"`
	Provider string   `json:"provider"`
	URL      string   `json:"url"`
	Models   []string `json:"models"`
}

// LogoutRequest forgets an account's keys. Its tasks are kept.
type LogoutRequest struct {
	Account  string `json:"account,omitempty"`  // the active one if empty
	Provider string `json:"provider,omitempty"` // all if empty
}

// SwitchRequest makes another account the active one.
type SwitchRequest struct {
	Account string `json:"account"`
	Create  bool   `json:"create,omitempty"`
}

// AccountChange reports what a logout or a switch did.
type AccountChange struct {
	Account string `json:"account"`
	Runs    int    `json:"runs"`    // how many were stopped
	Clients int    `json:"clients"` // how many others were disconnected
}
