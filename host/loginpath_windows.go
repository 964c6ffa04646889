package host

import (
	"context"

	"taskhost/host/config"
)

// loginPath has nothing to add: Windows gives every program the person's whole PATH.
func loginPath(_ context.Context, env config.Env) string { return env.Get("PATH") }
