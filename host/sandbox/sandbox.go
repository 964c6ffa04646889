package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/fault"
	"taskhost/host/sandbox/proc"
)

// enforcer is one way to confine commands.
type enforcer struct {
	name  string
	level Level
	// open makes a cell, which may keep files in the folder state.
	open func(state string) (cell, error)
}

// cell is what an enforcer keeps for one task. Its methods are called one at a time,
// except that what starter returns may be called at any time.
type cell interface {
	// starter returns the function that starts commands under a layout.
	starter(rules layout) Starter
	// overlay returns a folder that shows what a cache holds and keeps changes to itself, or "".
	overlay(cache string) string
	// listen returns a listener that commands can reach on their loopback, at a port
	// of its choice if port is zero. It returns nil if none is possible, or none is needed.
	listen(port int) (net.Listener, error)
	// refresh makes changes from outside visible, and reports whether the cell still works.
	refresh() bool
	// close ends the cell. Its commands have been killed.
	close()
}

// Sandbox runs one task's commands, confined or not. It starts no process until
// it is used, and then keeps its helpers warm. It is safe for concurrent use.
type Sandbox struct {
	// Notify is told of each file that is set aside. Set it before the first command.
	Notify func(*event.Notice)

	task     event.ID
	dataDir  string
	enforcer func() (*enforcer, error)
	proxy    *proxy
	outside  proc.Pool
	exposure exposure

	life       context.Context // ends on Close, and takes every command with it
	end        context.CancelFunc
	goroutines sync.WaitGroup

	mu       sync.Mutex
	cell     cell
	proxyURL string
	stale    bool     // something outside may have changed what the fields below describe
	planned  *Policy  // the policy that caches and nested were worked out for
	nested   []string // see findProtected
	caches   cachePlan
}

// New returns a task's sandbox. It does no I/O.
//
// The proxy calls allow before each connection, with a name such as "example.com",
// or "example.com:8443" for a port other than 80 and 443. Connections that wait
// for the same name share one call. An error refuses, and the command gets its text.
func New(task event.ID, dataDir string, allow func(ctx context.Context, host string) error) *Sandbox {
	return newSandbox(task, dataDir, allow, provenEnforcer)
}

func newSandbox(task event.ID, dataDir string, allow func(context.Context, string) error, e func() (*enforcer, error)) *Sandbox {
	s := &Sandbox{task: task, dataDir: dataDir, enforcer: e, Notify: func(*event.Notice) {}}
	s.life, s.end = context.WithCancel(context.Background())
	s.proxy = newProxy(s.life, allow)
	return s
}

// TempDir returns the folder that confined commands have as TMPDIR. It exists once one has run.
func (s *Sandbox) TempDir() string { return tempDir(s.task) }

// Starter starts a command. Its tree is killed when ctx ends and when the sandbox is closed.
type Starter = func(ctx context.Context, c proc.Command) (*proc.Process, error)

// Start runs a command under a policy, or unconfined if policy is nil.
func (s *Sandbox) Start(ctx context.Context, policy *Policy, c proc.Command) (*proc.Process, error) {
	return s.Prepare(policy)(ctx, c)
}

// Prepare is [Sandbox.Start] in two steps. It looks up the policy's paths in the
// background, so the result is good for one command that starts soon.
func (s *Sandbox) Prepare(policy *Policy) Starter {
	prepare := func() (Starter, error) { return s.prepare(policy) }
	prepared := sync.OnceValues(prepare)
	s.spawn(func() { _, _ = prepared() })
	return func(ctx context.Context, c proc.Command) (*proc.Process, error) {
		p, err := start(ctx, prepared, c)
		if errors.Is(err, errCellEnded) { // nothing has run yet
			s.Refresh()
			p, err = start(ctx, prepare, c)
		}
		if err == nil {
			s.watch(p, policy != nil)
		}
		return p, err
	}
}

// errCellEnded is wrapped by the error for a cell that something has killed. A refresh replaces it.
var errCellEnded = errors.New("the sandbox's first process has ended")

func start(ctx context.Context, prepare func() (Starter, error), c proc.Command) (*proc.Process, error) {
	starter, err := prepare()
	if err != nil {
		return nil, fmt.Errorf("the sandbox cannot run this: %w", err)
	}
	return starter(ctx, c)
}

// spawn runs work that Close waits for. It reports false if the sandbox is closed already.
func (s *Sandbox) spawn(work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.goroutines.Go(fault.Contain(work, nil))
	return true
}

// watch makes a tree end with the sandbox.
func (s *Sandbox) watch(p *proc.Process, confined bool) {
	if !confined {
		s.Refresh()
	}
	watching := s.spawn(func() {
		select {
		case <-p.Done():
		case <-s.life.Done():
			p.Kill()
		}
		if !confined {
			s.Refresh()
		}
	})
	if !watching {
		p.Kill()
	}
}

// prepare readies the cell for a policy. Its starter adds the sandbox's variables to a command.
func (s *Sandbox) prepare(policy *Policy) (Starter, error) {
	if policy == nil {
		return s.outside.Start, nil
	}
	e, err := s.enforcer()
	if err != nil {
		return nil, err
	}
	if e.level < Full && (!policy.ReadOnly || len(policy.Agent.State) > 0) {
		return nil, errors.New("on this machine it can only hold read-only commands; see `taskhost doctor`")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := errors.Join(s.life.Err(), makeTempDir(s.task)); err != nil {
		return nil, err
	}
	if err := s.ensureCell(e); err != nil {
		return nil, err
	}
	if err := s.plan(policy); err != nil {
		return nil, err
	}
	if err := s.proxy.admit(policy, s.cell); err != nil {
		return nil, err
	}
	own := append(layout{{Path: tempRoot(), Access: hidden}, {Path: s.TempDir(), Access: writable, Sockets: true}}, s.caches.rules...)
	rules := policy.resolve(own, s.nested)
	variables, starter := s.variables(), s.guarding(rules.missing(), s.cell.starter(rules))
	return func(ctx context.Context, c proc.Command) (*proc.Process, error) {
		c.Env = c.Env.Without(unreachable...).With(variables)
		return starter(ctx, c)
	}, nil
}

func (s *Sandbox) state() string { return filepath.Join(stateRoot(s.dataDir), s.task.String()) }

func (s *Sandbox) ensureCell(e *enforcer) error {
	if s.stale {
		s.stale, s.planned = false, nil
		now := time.Now()
		_ = os.Chtimes(s.state(), now, now) // see forgetUnused
		if s.cell != nil && !s.cell.refresh() {
			s.closeCell()
		}
	}
	if s.cell != nil {
		return nil
	}
	now := time.Now()
	if err := errors.Join(os.MkdirAll(s.state(), 0o700), os.Chtimes(s.state(), now, now)); err != nil {
		return err
	}
	cell, err := e.open(s.state())
	if err != nil {
		return err
	}
	listener, err := cell.listen(0)
	if err != nil {
		cell.close()
		return err
	}
	s.cell, s.planned, s.proxyURL = cell, nil, ""
	if listener != nil {
		s.proxyURL = s.proxy.serve(listener)
	}
	s.goroutines.Go(fault.Contain(func() { forgetUnused(s.dataDir) }, nil))
	return nil
}

// plan does the part of resolving a policy that is too slow to repeat for each command.
func (s *Sandbox) plan(policy *Policy) (err error) {
	if old := s.planned; old != nil && old.ReadOnly == policy.ReadOnly &&
		slices.Equal(old.Folders, policy.Folders) && slices.Equal(old.Env, policy.Env) && slices.Equal(old.Agent.Caches, policy.Agent.Caches) &&
		slices.Equal(old.Protected, policy.Protected) {
		return nil
	}
	s.planned, s.nested = nil, nil
	s.caches, err = planCaches(policy, filepath.Join(s.state(), "caches"), s.cell.overlay)
	if err != nil {
		return err
	}
	if !policy.ReadOnly {
		s.nested = findProtected(policy.trusted(policy.Folders), policy.Protected, policy.Env.Home())
	}
	s.planned = new(*policy)
	return nil
}

// unreachable are the variables that lead to services which a confined command cannot reach.
var unreachable = []string{
	"SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "TMUX",
	"ALL_PROXY", "all_proxy", "NPM_CONFIG_CACHE", "GOTMPDIR",
}

func (s *Sandbox) variables() map[string]string {
	variables := map[string]string{
		"TASKHOST_SANDBOX": "1", "TMPDIR": s.TempDir(), "TMP": s.TempDir(), "TEMP": s.TempDir(),
		"GIT_OPTIONAL_LOCKS": "0", // otherwise git status tries to write the index
	}
	maps.Copy(variables, s.caches.variables)
	if s.proxyURL != "" {
		const local = "localhost,127.0.0.1,::1,0.0.0.0"
		maps.Copy(variables, map[string]string{
			"HTTP_PROXY": s.proxyURL, "HTTPS_PROXY": s.proxyURL, "http_proxy": s.proxyURL, "https_proxy": s.proxyURL,
			"NO_PROXY": local, "no_proxy": local,
		})
	}
	return variables
}

// Refresh makes the next command see what has changed outside the sandbox: new
// downloads in the caches, and new repositories in the task's folders. Call it
// when a turn starts. It does no I/O.
func (s *Sandbox) Refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stale = true
}

// Close ends the sandbox's commands and helpers, and waits for them.
func (s *Sandbox) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.goroutines.Wait()
	s.outside.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cell != nil {
		s.closeCell()
		_ = os.Remove(s.TempDir()) // only if it is empty
	}
	s.proxy.work.Wait()
}

func (s *Sandbox) closeCell() {
	s.proxy.stopListening()
	s.cell.close()
	s.cell = nil
}
