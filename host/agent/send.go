package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/agent/model"
)

// request logs a step and sends it. The caller logs the step's end. While the provider refuses
// the request, it is reworded as a new step if that would help, and otherwise sent again after a wait.
func (r *run) request(ctx context.Context, b *briefing, p params, emit func(model.Delta) error) (*model.Reply, error) {
	p.At, p.Dialect, p.MaxOutput = r.context.State.Cursor.Revision, r.info.Dialect, r.maxOutput()
	p.Traits, p.ImageEdge = r.traits, model.MaxImageEdge
	if err := r.encode(b, p); err != nil {
		return nil, err
	}
	if err := r.logStep(b, p); err != nil {
		return nil, err
	}
	var waited outage
	for {
		reply, err := r.Models.Stream(ctx, r.Env, r.endpointFor(p.Traits), &r.body, emit)
		refusal, ok := errors.AsType[*model.Error](err)
		if !ok {
			return reply, err
		}
		reworded, err := r.reword(b, &p, refusal)
		switch {
		case err != nil:
		case reworded:
			err = r.logStep(b, p)
		case refusal.Fault == model.Refused:
			err = r.waitOut(ctx, &waited, refusal)
		default:
			err = refusal
		}
		if err != nil {
			return nil, err
		}
	}
}

func (r *run) encode(b *briefing, p params) error {
	req := model.Request{Model: r.model, System: b.system, Tools: b.tools, Params: p.Params}
	return encode(&r.body, r.endpointFor(p.Traits).Format, req, &r.context, p, r.task)
}

// logStep commits the start of a step whose request is r.body.
func (r *run) logStep(b *briefing, p params) error {
	logged, err := json.Marshal(p)
	if err != nil {
		return err
	}
	_, err = r.task.Commit(&event.StepStarted{
		Step: r.task.State().Steps + 1, Model: r.model, Format: string(r.endpointFor(p.Traits).Format), Params: logged,
		System: b.systemPayload.next(), Tools: b.toolsPayload.next(), Request: r.body.Hash(), Compaction: p.Through != 0,
	})
	if err != nil {
		return err
	}
	b.systemPayload.stored()
	b.toolsPayload.stored()
	return nil
}

// reword applies the first remedy that changes the refused request, and reports whether there was one.
func (r *run) reword(b *briefing, p *params, refusal *model.Error) (bool, error) {
	refused := r.body.Hash()
	for _, remedy := range r.remedies(refusal, p.Params) {
		changed := *p
		remedy.Apply(&changed.Traits)
		if err := r.encode(b, changed); err != nil {
			return false, err
		}
		if r.body.Hash() == refused {
			continue
		}
		*p, r.traits = changed, changed.Traits
		if !remedy.ThisRun {
			remedy.Apply(&r.learned.traits)
		}
		if remedy.Notice != "" {
			return true, r.warn(remedy.Notice)
		}
		return true, nil
	}
	if b != &r.briefing {
		return false, nil // A request for a summary has no tools.
	}
	narrowed, err := r.narrowTools(refusal)
	if err != nil || !narrowed {
		return false, err
	}
	return true, r.encode(b, *p)
}

// remedies lists the changes that may get a refused request accepted, the most exact first.
func (r *run) remedies(refusal *model.Error, sent model.Params) []model.Remedy {
	remedies := refusal.Remedies(sent)
	if refusal.Fault == model.Attachment {
		remedies = append(remedies, model.Remedy{Apply: func(t *model.Traits) { t.NoImages = true }, Notice: r.imageNotice(refusal), ThisRun: true})
	}
	if slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, refusal.Status) {
		// This changes the request only if Responses was our own choice.
		remedies = append(remedies, model.Remedy{Apply: func(t *model.Traits) { t.NoResponses = true }})
	}
	return remedies
}

// imageNotice says how to take out the one image that a provider refuses, so that the model sees the others again.
func (r *run) imageNotice(refusal *model.Error) string {
	const shown = 5
	var commands []string
	for _, e := range r.context.Entries() {
		for _, image := range e.Images() {
			commands = append(commands, fmt.Sprintf("\n  taskhost exclude %s %d.%d", r.task.ID(), image.Part.Row, image.Part.Block))
		}
	}
	return fmt.Sprintf("%v. This run goes on without images. To have the others shown again, exclude the one at fault (the newest is last):%s",
		refusal, strings.Join(commands[max(0, len(commands)-shown):], ""))
}
