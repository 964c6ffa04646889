package wire

// The range of protocol versions that this build's host serves. Its client
// needs the newest: an older host would ignore options such as Unattended.
const (
	OldestProtocol = 1
	Protocol       = 2
)

// Scope is a class of methods that a connection may call.
type Scope string

// The scopes. A connection asks for its own in [HelloRequest] and cannot widen them.
const (
	Observe    Scope = "observe"    // read tasks
	Drive      Scope = "drive"      // create, change and delete tasks
	Administer Scope = "administer" // stop the host; manage accounts and grants
)

// Method ties a JSON-RPC method to its request type P, its result type R and
// the scope that it needs.
type Method[P, R any] struct {
	Name  string
	Scope Scope
}

// Notification ties a JSON-RPC notification to the type of its parameters.
type Notification[P any] struct {
	Name string
}

// None is an empty request or result.
type None struct{}
