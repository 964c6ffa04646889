package loginpath

import (
	"context"

	"taskhost/host/config"
)

// extend has nothing to add: Windows gives every program the person's whole PATH.
func extend(_ context.Context, env config.Env) string { return env.Get("PATH") }
