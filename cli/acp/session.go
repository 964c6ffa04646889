package acp

import (
	"errors"
	"reflect"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// session is a task as one editor has it open.
type session struct {
	server *server
	task   event.ID

	// last is closed when the newest request has had its turn. It belongs to the read loop.
	last chan struct{}
	// turn is held by the request whose turn it is, and guards these.
	turn     sync.Mutex
	follower *follower
	lent     []wire.MCPServer

	// configuring is held from reading the settings to showing them, so that the newest are shown last.
	configuring sync.Mutex

	// out guards what the editor has been shown. It is held while writing, so the read loop never takes it.
	out      sync.Mutex
	view     view
	encoder  encoder
	settings []event.Setting
	commands []event.Command
	asked    map[event.ID]*question

	mu      sync.Mutex
	prompts []*prompt
	origins map[event.ID]origin
	shown   event.ID // the run that the editor saw last
	builtin bool     // whether the built-in engine runs the task
	users   int      // requests in hand, and the follower
}

// follower is the goroutine that shows a subscription.
type follower struct {
	sub  *client.Subscription
	done chan struct{}
}

// open returns the session of a task, which is kept until every user has released it.
func (s *server) open(id string) (*session, error) {
	task, err := taskOf(id)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.sessions[task]
	if t == nil {
		t = &session{server: s, task: task, asked: map[event.ID]*question{}, origins: map[event.ID]origin{}}
		t.encoder = encoder{session: id, editor: s.editor, fetch: t.payload, batch: s.conn.Batch()}
		t.view = view{screen: &t.encoder, origin: t.origin}
		s.sessions[task] = t
	}
	t.use(+1)
	return t, nil
}

func (t *session) use(change int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.users += change
	return t.users
}

func (t *session) release() {
	t.server.mu.Lock()
	defer t.server.mu.Unlock()
	if t.use(-1) == 0 {
		delete(t.server.sessions, t.task)
	}
}

// inTurn runs work after the session's earlier requests have had their turn,
// then finish with work's error, and releases the session. Finish is outside
// the turn, so it may wait for the editor.
func (t *session) inTurn(work func(host) error, finish func(host, error)) {
	earlier, done := t.last, make(chan struct{})
	t.last = done
	t.server.serve(func() {
		defer t.release()
		if earlier != nil {
			<-earlier
		}
		h, err := t.server.host()
		if err == nil {
			t.turn.Lock()
			err = work(h)
			t.turn.Unlock()
		}
		close(done)
		finish(h, err)
	})
}

// show runs write on the editor's side of the session and sends what comes of it.
func (t *session) show(write func()) {
	t.out.Lock()
	defer t.out.Unlock()
	write()
	t.encoder.flush()
}

func (t *session) origin(message event.ID) origin {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.origins[message]
}

func (t *session) payload(hash string) ([]byte, error) {
	h := t.server.link.current()
	payload, err := call(h, wire.GetPayload, wire.PayloadRequest{Task: t.task, Hash: hash})
	return payload.Data, err
}

// follow shows a subscription from now on.
func (t *session) follow(sub *client.Subscription) {
	f := &follower{sub, make(chan struct{})}
	t.follower = f
	t.use(+1)
	t.server.spawn(func() {
		defer t.release()
		defer close(f.done)
		defer sub.Close()
		for t.next(sub) {
		}
	})
}

func (t *session) following() bool { return t.follower != nil && !closed(t.follower.done) }

func (t *session) unfollow() {
	if f := t.follower; f != nil {
		t.follower = nil
		f.sub.Close()
		select {
		case <-f.done:
		case <-t.server.life.Done():
		}
	}
}

// next shows the next step of a subscription, and reports whether more can come.
func (t *session) next(sub *client.Subscription) bool {
	step, err := sub.Advance(t.server.life)
	if errors.Is(err, client.ErrClosed) || errors.Is(err, wire.AccountChanged) || t.server.life.Err() != nil {
		return false
	}
	if err != nil { // the task was deleted, or is damaged
		t.show(func() { t.abandon(err, true) })
		return false
	}
	h := host{t.server.link.current().Client, step.Link.Up}
	t.show(func() {
		t.fold(h, step.Update)
		// If a host is back already, the prompts may be new, and its log says how the old ones ended.
		stillGone := step.Outage != nil && t.server.link.current().up.Err() != nil
		if stillGone && !errors.Is(step.Outage, wire.AccountChanged) {
			t.abandon(errOutage, false)
		}
	})
	if step.Live {
		t.server.spawn(func() { t.lendAgain(h) })
	}
	return true
}

// fold shows one update from the host.
func (t *session) fold(h host, update wire.Update) {
	state := &t.view.state
	options, settings := state.Options, state.Settings
	if update.Snapshot != nil {
		t.continueAfterReset(h, update)
	}
	changed := update.Snapshot != nil
	for _, e := range update.Events {
		t.view.apply(e)
		if event.DeltaOf(e.Data) != nil {
			t.encoder.mark(state.Cursor)
			continue
		}
		changed = true
		t.showCommands(false)
		t.withdrawQuestions(false)
		t.noteRun()
		t.encoder.mark(state.Cursor)
		t.settlePrompts(e)
	}
	if !changed {
		return
	}
	t.askQuestions()
	if !reflect.DeepEqual(options, state.Options) || !reflect.DeepEqual(settings, state.Settings) {
		t.server.spawn(func() { t.syncSettings(h) })
	}
}

// begin starts showing a task afresh.
func (t *session) begin(state projections.State) {
	t.withdrawQuestions(true)
	t.view.begin(state)
	t.encoder.terminals = map[int64]string{}
}

// continueAfterReset goes on from a log that has lost what the editor was last shown.
// Version 1 of ACP cannot take anything back, so the editor is only told.
func (t *session) continueAfterReset(h host, update wire.Update) {
	const text = "The task's log no longer holds the end of what is shown here, as after a power cut or a restored backup. Load the session again to see what it holds."
	t.encoder.remark(0, urgent, text)
	t.begin(update.Snapshot.State)
	t.view.skip(false)
	t.view.showState()
	t.encoder.mark(t.view.state.Cursor)
	t.noteRun()
	for _, p := range t.openPrompts() {
		if found, err := call(h, wire.Lookup, wire.LookupRequest{Receipt: p.receipt}); err == nil && found.Admission == nil {
			t.answerPrompts(p.is, errors.New("the task's log no longer holds this prompt"))
		}
	}
	t.reconcile(h)
}

// noteRun records the run that a cancel would name.
func (t *session) noteRun() {
	if run := t.view.state.Run; run != nil {
		t.mu.Lock()
		t.shown = run.ID()
		t.mu.Unlock()
	}
}

// abandon fails the open prompts and withdraws the questions. If no prompt was
// open, the reason is shown as a remark, provided that a turn is running or final is set.
func (t *session) abandon(reason error, final bool) {
	t.withdrawQuestions(true)
	if !errors.Is(reason, errOutage) { // a prompt not yet admitted may be starting the next host
		for _, p := range t.openPrompts() {
			p.abandoned = reason
		}
	}
	if t.answerPrompts(func(*prompt) bool { return true }, reason) == 0 && (final || t.view.state.Run != nil) {
		t.encoder.remark(0, warning, reason.Error())
	}
}
