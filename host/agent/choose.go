package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/agent/model"
	"taskhost/host/config"
	"taskhost/host/engine"
)

// learned is what a worker has found out about the model that it last used.
type learned struct {
	model, url   string
	traits       model.Traits
	offers       map[string]offer // by the name of an MCP tool
	answered     bool             // The server has replied at least once, so its URL is right.
	setupWarning string           // the last one given about a local server

	window int64 // the window's size in tokens, if the server has shown it
	used   int64 // the provider's count of the last request and its reply, in tokens
	bytes  int   // our own size of the same text
}

func (r *run) chooseModel(ctx context.Context) (err error) {
	providerName, name, _ := strings.Cut(r.Options.Model, "/")
	var usable bool
	r.endpoint, usable = r.Endpoints()[providerName]
	if !usable {
		return &engine.Stop{
			Reason: event.ReasonAuthRequired,
			Err:    fmt.Errorf("there is no key for the model %q; run `taskhost login %s`", r.Options.Model, providerName),
		}
	}
	r.info, err = r.Models.Resolve(ctx, r.Env, r.endpoint, name)
	if err != nil {
		return err
	}
	r.model = providerName + "/" + r.info.Name
	if r.learned.model != r.model || r.learned.url != r.endpoint.URL {
		r.briefing.byName = nil // Another model may accept the tools that this one refused.
		r.learned = learned{model: r.model, url: r.endpoint.URL, traits: r.info.Traits, offers: map[string]offer{}}
	}
	r.traits = r.learned.traits
	if name != "" {
		return nil
	}
	// The task keeps the model that it was given, whatever the provider lists next.
	return r.task.Emit(&event.TaskChanged{Options: event.Options{Model: r.model}, By: event.Actor{Client: "host"}})
}

// updateModel takes in the provider's list if it has arrived since the run began. It also asks a local server
// how it is set up. Each run asks again, since the person may have restarted the server as a warning advised.
func (r *run) updateModel(ctx context.Context) (err error) {
	if r.steps > 0 && !r.info.Listed {
		r.info, err = r.Models.Resolve(ctx, r.Env, r.endpoint, r.info.Name)
	}
	if err != nil || r.info.Server == "" || r.inspected {
		return err
	}
	setup, err := r.Models.Inspect(ctx, r.Env, r.endpoint, r.info)
	if err != nil {
		return ctx.Err() // The request that follows reports a server that is down, and the next step asks again.
	}
	r.inspected, r.learned.window = true, cmp.Or(setup.Context, r.learned.window)
	r.traits.NoTools, r.traits.NoImages = r.traits.NoTools || setup.NoTools, r.traits.NoImages || setup.NoImages
	previous := r.learned.setupWarning
	r.learned.setupWarning = setup.Warning
	if setup.Warning == "" || setup.Warning == previous {
		return nil
	}
	return r.warn(setup.Warning)
}

// endpointFor returns the endpoint with the format that suits the model, where the config leaves that open.
func (r *run) endpointFor(traits model.Traits) config.Endpoint {
	e := r.endpoint
	if e.AnyFormat && traits.PrefersResponses && !traits.NoResponses {
		e.Format = config.Responses
	}
	return e
}

// maxOutput returns the limit to put on a reply, or 0 to leave it to the provider. Only Messages requires one.
func (r *run) maxOutput() int64 {
	limit := r.Config.Models[r.model].Output
	if r.endpoint.Format == config.Messages {
		return cmp.Or(limit, r.info.Output)
	}
	return limit
}
