package agent

import (
	"errors"
	"fmt"
	"io"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/agent/model"
	"taskhost/host/agent/model/provider"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/wire"
	"taskhost/projections"
)

// params is what a step logs, besides its prompt and tools, to determine its request.
type params struct {
	model.Params
	// At is the revision that the context was folded through. A person's
	// exclusion may land between it and the step's own event.
	At int64 `json:"at"`
	// Through and Bytes bound the transcript that a compaction summarises.
	Through int64 `json:"through,omitempty"`
	Bytes   int   `json:"bytes,omitempty"`
	// Setbacks counts the requests for this summary that came to nothing, and Begun is what they wrote of it.
	Setbacks int    `json:"setbacks,omitempty"`
	Begun    string `json:"begun,omitempty"`
}

// encode writes a step's request into body. The live loop and [Engine.Rebuild] both use it, so they give the same bytes.
func encode(body *model.Body, name config.Format, req model.Request, c *projections.Context, p params, log engine.Log) error {
	format, err := provider.Format(name)
	if err != nil {
		return err
	}
	if p.Traits.NoTools {
		req.Tools = nil
	}
	if p.Through == 0 {
		return body.Encode(format, req, c.Entries(), log.Payload)
	}
	text := "<conversation>\n" + c.Transcript(p.Through, p.Bytes) + "\n</conversation>\n\nWrite the summary now."
	if p.Setbacks > 0 {
		text += fmt.Sprintf(" This is attempt %d.", p.Setbacks+1)
	}
	if p.Begun != "" {
		text += " You were cut off after the text below. Write only the rest.\n\n" + p.Begun
	}
	return body.Encode(format, req, []*projections.Entry{{Pieces: []projections.Piece{{Text: text}}}}, log.Payload)
}

// Rebuild returns the body that the engine sent at a step, from the log alone.
// If this build words the request differently from the one that sent it, the result says so.
func (*Engine) Rebuild(log engine.Log, step int) (wire.ModelRequest, error) {
	started := new(event.StepStarted)
	var revision int64
	err := readUntil(log, 0, func(e event.Event) bool {
		if s, ok := e.Data.(*event.StepStarted); ok {
			started, revision = s, e.Revision
		}
		return revision > 0 && started.Step == step
	})
	if err != nil {
		return wire.ModelRequest{}, err
	} else if revision == 0 || started.Step != step {
		return wire.ModelRequest{}, wire.Errorf(wire.NotFound, "there is no step %d: the built-in engine made %d requests in this task", step, started.Step)
	}
	body, err := rebuild(log, started)
	if err != nil {
		return wire.ModelRequest{}, wire.Errorf(wire.Damaged, "rebuild the request of step %d: %v", step, err)
	}
	return wire.ModelRequest{
		Revision: revision, Model: started.Model, Format: started.Format,
		Hash: started.Request, Body: string(body), Differs: event.Hash(body) != started.Request,
	}, nil
}

func rebuild(log engine.Log, started *event.StepStarted) ([]byte, error) {
	var p params
	if err := json.Unmarshal(started.Params, &p); err != nil {
		return nil, err
	}
	var c projections.Context
	err := c.CatchUp(func(after int64, apply func(event.Event) error) error {
		return readUntil(log, after, func(e event.Event) bool {
			if e.Revision <= p.At {
				_ = apply(e) // A context takes any event.
			}
			return e.Revision >= p.At
		})
	})
	if err != nil {
		return nil, err
	}
	req := model.Request{Model: started.Model, Params: p.Params}
	if started.System != nil {
		system, err := log.Payload(started.System.Hash)
		if err != nil {
			return nil, err
		}
		req.System = string(system)
	}
	if started.Tools != nil {
		tools, err := log.Payload(started.Tools.Hash)
		if err == nil {
			err = json.Unmarshal(tools, &req.Tools)
		}
		if err != nil {
			return nil, err
		}
	}
	var body model.Body
	if err := encode(&body, config.Format(started.Format), req, &c, p, log); err != nil {
		return nil, err
	}
	return io.ReadAll(body.Reader())
}

var errFound = errors.New("found")

// readUntil reads the events after a revision, until found says that it has seen enough.
func readUntil(log engine.Log, after int64, found func(event.Event) bool) error {
	err := log.Read(after, func(e event.Event) error {
		if found(e) {
			return errFound
		}
		return nil
	})
	if errors.Is(err, errFound) {
		return nil
	}
	return err
}
