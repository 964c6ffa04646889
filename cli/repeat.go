package cli

import (
	"context"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

// unlessRepeated runs a command's preview and question, unless its receipt has been
// admitted. In that case the command should only ask the host for the first answer.
func unlessRepeated(ctx context.Context, c *client.Client, receipt event.ID, preview func() error) (repeated bool, err error) {
	repeated, err = isAdmitted(ctx, c, receipt)
	if err != nil || repeated {
		return repeated, err
	}
	err = preview()
	if err == nil {
		return false, nil
	}
	// The same command in another window may have just taken away what was to be previewed.
	repeated, _ = isAdmitted(ctx, c, receipt) // If this fails too, the preview's error says more.
	if repeated {
		return true, nil
	}
	return false, err
}

// isAdmitted reports whether a receipt that was given on the command line has been used.
func isAdmitted(ctx context.Context, c *client.Client, receipt event.ID) (bool, error) {
	if receipt.IsZero() {
		return false, nil
	}
	found, err := client.Call(ctx, c, wire.Lookup, wire.LookupRequest{Receipt: receipt})
	return found.Admission != nil, err
}
