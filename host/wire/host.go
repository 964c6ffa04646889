package wire

import (
	"time"

	"taskhost/eventlog/event"
)

// The methods about the host itself. Hello comes before any method but Status.
// Stop also works after a Hello that was refused; it needs [Administer] unless
// it is only for an idle host.
var (
	Hello  = Method[HelloRequest, Welcome]{"hello", ""}
	Status = Method[None, HostStatus]{"host.status", ""}
	Stop   = Method[StopRequest, StopResult]{"host.stop", ""}

	// Sandbox says what the host can enforce. Its first call runs the probes.
	Sandbox = Method[None, SandboxSupport]{"host.sandbox", Observe}

	// Goodbye tells the host that the client is leaving on purpose.
	Goodbye = Notification[None]{"goodbye"}
	// Alert tells a client something that is not in any log.
	Alert = Notification[Notice]{"notice"}
)

// HelloRequest introduces a client.
type HelloRequest struct {
	Protocol       int    `json:"protocol"`
	OldestProtocol int    `json:"oldest_protocol"`
	Build          string `json:"build"`
	Profile        string `json:"profile"` // the data folder that the client means
	// Client is the same on every connection of one client. The host finishes
	// with the client's previous connection before it answers.
	Client  event.ID `json:"client"`
	Name    string   `json:"name"`
	Scopes  []Scope  `json:"scopes"`
	Answers Answers  `json:"answers,omitzero"`
	// Epoch, on a reconnection, is the Welcome's. A logout or switch since then refuses it.
	Epoch string `json:"epoch,omitempty"`
	// Folder and Env are the defaults of this client's runs. Env is never stored.
	Folder string   `json:"folder,omitempty"`
	Env    []string `json:"env,omitempty"`
	// LoginPath adds the login shell's PATH to Env, for editors.
	LoginPath bool `json:"login_path,omitempty"`
	// Device is the credential of the paired device that this client acts for, and whose limits it takes on.
	Device string `json:"device,omitempty"`
}

// Answers says which questions a client can put to a person.
type Answers struct {
	Permissions bool `json:"permissions,omitempty"`
	Forms       bool `json:"forms,omitempty"`
	// Unattended says that the person has no other way to answer a form
	// either, so a run started here should not wait on one that nobody sees.
	Unattended bool `json:"unattended,omitempty"`
}

// Welcome accepts a client.
type Welcome struct {
	Protocol int    `json:"protocol"`
	Build    string `json:"build"`
	PID      int    `json:"pid"`
	Account  string `json:"account"`
	Epoch    string `json:"epoch"`
	// Replaceable says that the host was started on demand and has no work and no other client.
	Replaceable bool `json:"replaceable,omitempty"`
	// Restricted names the niceness and the limits that the host has from its
	// starter and cannot lift for this client's runs.
	Restricted string `json:"restricted,omitempty"`
	// Device is the one whose credential was presented. An older host ignores a credential, and leaves this out.
	Device *Device `json:"device,omitempty"`
}

// HostStatus describes a running host.
type HostStatus struct {
	PID            int       `json:"pid"`
	Build          string    `json:"build"`
	Protocol       int       `json:"protocol"`
	OldestProtocol int       `json:"oldest_protocol"`
	Profile        string    `json:"profile"`
	Started        time.Time `json:"started"`
	OnDemand       bool      `json:"on_demand"`
	Account        string    `json:"account"`
	Clients        int       `json:"clients"` // besides the caller
	Runs           []RunInfo `json:"runs"`
	Jobs           int       `json:"jobs"`              // tasks with background jobs
	Storage        string    `json:"storage,omitempty"` // why the log cannot be written
}

// SandboxSupport says how far commands can be confined on the host's machine.
type SandboxSupport struct {
	Level    string `json:"level"`              // "full", "read-only" or "none"
	Enforcer string `json:"enforcer,omitempty"` // "namespaces", "Landlock" or "Seatbelt"
	// Unless the level is full, Why says what failed and Cure what a person can do about it.
	Why  string `json:"why,omitempty"`
	Cure string `json:"cure,omitempty"`
}

// RunInfo describes an open run.
type RunInfo struct {
	Task    event.ID `json:"task"`
	Run     event.ID `json:"run"`
	Engine  string   `json:"engine"`
	Profile string   `json:"profile,omitempty"`
}

// StopRequest stops the host.
type StopRequest struct {
	// IfIdle stops only an on-demand host with no work and no other client.
	IfIdle bool `json:"if_idle,omitempty"`
}

// StopResult says whether the host is now stopping.
type StopResult struct {
	Stopping bool `json:"stopping"`
}

// Notice is the content of an [Alert]. With the code [Storage] the log cannot
// be written, and with no code it can again. [AccountChanged], [Unpaired] and
// [ShuttingDown] give the reason why the connection is about to end.
type Notice struct {
	Code    Code   `json:"code,omitempty"`
	Message string `json:"message"`
}
