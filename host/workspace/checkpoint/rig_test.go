//go:build unix

package checkpoint

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/sandbox/proc"
	"taskhost/host/wire"
	"taskhost/host/workspace/changes"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

func TestMain(m *testing.M) {
	proc.Main()
	os.Exit(m.Run())
}

// world is a folder and the store of a host that works in it.
type world struct {
	t      testing.TB
	folder string
	caller config.Caller
	store  *Store
}

func newWorld(t testing.TB) *world {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	env := config.Env{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	w := &world{t: t, folder: files.RealPath(t.TempDir()), caller: config.Caller{Env: env, Config: &config.Config{}, DataDir: t.TempDir()}}
	w.restart()
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", w.folder).Run() })
	return w
}

// restart gives the world a new store, and leaves the old one's journals as a killed host would.
func (w *world) restart() {
	w.store = NewStore(w.caller.DataDir)
	w.t.Cleanup(w.store.Close)
}

func (w *world) sh(script string) string {
	w.t.Helper()
	cmd := exec.Command("bash", "-ec", "git() { command git -c user.name=a -c user.email=a@example.com -c gc.auto=0 \"$@\"; }\n"+script)
	cmd.Dir, cmd.Env = w.folder, w.caller.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// makeLarge commits enough that git's objects stand in for copies. The files are dated back, so the index can vouch for them.
func (w *world) makeLarge() {
	w.sh(fmt.Sprintf("head -c %d /dev/zero > bulk; find . -type f -exec touch -t 202001010000 {} +; git init -q -b main; git add .; git commit -qm first; git repack -adq", smallTreeBytes+1))
}

// snapshot lists every byte and mode in the folder, outside .git.
func (w *world) snapshot() string {
	var out strings.Builder
	err := filepath.WalkDir(w.folder, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if d.Name() == ".git" {
			return fs.SkipDir
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		held, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			held = event.Hash(data)[:8]
		}
		fmt.Fprintf(&out, "%q %s %q\n", path[len(w.folder):], info.Mode(), held)
		return nil
	})
	if err != nil {
		w.t.Fatal(err)
	}
	return out.String()
}

func (w *world) equal(got, want string) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("the wanted text (-) and the result (+) differ:\n%s", projections.Hunks([]byte(want+"\n"), []byte(got+"\n")))
	}
}

// task is a task whose log is in memory. Its events go through JSON, as they do in the real one.
type task struct {
	*world
	hosted   bool
	recorder *Recorder
	run      event.ID
	full     atomic.Bool // the log takes nothing

	mu       sync.Mutex
	state    projections.State
	events   []event.Event
	payloads map[string][]byte
}

func (w *world) task() *task {
	k := &task{world: w, payloads: map[string][]byte{}, state: projections.State{Task: event.NewID()}}
	_ = k.Append(&event.TaskCreated{Folder: w.folder})
	return k
}

func (k *task) State() *projections.State {
	k.mu.Lock()
	defer k.mu.Unlock()
	return new(k.state)
}

func (k *task) Append(data ...event.Data) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.full.Load() {
		return syscall.ENOSPC
	}
	for _, d := range data {
		for _, p := range event.Payloads(d) {
			if p.Data != nil || p.Size == 0 {
				k.payloads[p.Hash], p.Data = p.Data, nil
			}
		}
		text, err := json.Marshal(d)
		if err == nil {
			d, err = event.Decode(d.Kind(), text)
		}
		if err != nil {
			return err
		}
		e := event.Event{Task: k.state.Task, Revision: int64(len(k.events) + 1), Receipt: event.NewID(), Time: time.Now(), Data: d}
		k.events = append(k.events, e)
		k.state.Apply(e, nil)
	}
	return nil
}

func (k *task) Read(_ int64, fn func(event.Event) error) error {
	for _, e := range k.events {
		if err := fn(e); err != nil {
			return err
		}
	}
	return nil
}

func (k *task) Payload(hash string) ([]byte, error) {
	if data, ok := k.payloads[hash]; ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

func (k *task) ReadDelegate(event.ID, func(engine.Log) error) (bool, error) { return false, nil }

func (k *task) Expect(path string, mode event.FileMode, data []byte) {
	k.store.Expect(path, mode, data)
}

func (k *task) MarkRevert(paths []string) (func(), error) { return k.store.MarkRevert(paths) }

// recover does what a new host does for a task that a killed one left.
func (k *task) recover() {
	var running []event.ID
	if k.State().Run != nil {
		running = append(running, k.State().Task)
	}
	k.store.Recover(running, func(event.ID) Task { return k })
}

func (k *task) start() {
	_ = k.Append(&event.MessageAdmitted{Type: event.MessagePrompt})
	k.run = k.State().Queue[0].ID
	_ = k.Append(&event.RunStarted{Run: k.run, Checkpoints: true})
	k.recorder = k.store.Start(k.t.Context(), Run{Task: k, Caller: k.caller, Hosted: k.hosted})
	k.recorder.want(true)
	_ = k.recorder.AwaitReady(k.t.Context())
}

func (k *task) end() {
	k.recorder.End()
	_ = k.Append(&event.RunEnded{Run: k.run, Outcome: event.Completed})
}

func (k *task) settle() {
	if err := k.store.Settle(k.State().Task); err != nil {
		k.t.Fatal(err)
	}
}

func (k *task) emit(data ...event.Data) {
	for _, d := range data {
		if err := k.recorder.Observe(d); err != nil {
			k.t.Fatal(err)
		}
		_ = k.Append(d)
	}
}

// begin starts a step whose input is text, and returns the function that ends it.
func (k *task) begin(text string) (finish func() *event.ToolEnded) {
	call := event.NewID().String()
	k.emit(&event.ToolCalled{Call: call, Name: "bash", ToolDetail: event.ToolDetail{Category: "execute", Input: text}})
	if !k.hosted {
		k.emit(&event.ToolStarted{Call: call})
	}
	return func() *event.ToolEnded {
		ended := &event.ToolEnded{Call: call, Status: event.ToolCompleted}
		k.emit(ended)
		return ended
	}
}

func (k *task) step(script string) *event.ToolEnded {
	k.t.Helper()
	finish := k.begin(script)
	k.sh(script)
	return finish()
}

// turn is a run with a step for each script.
func (k *task) turn(scripts ...string) {
	k.t.Helper()
	k.start()
	for _, script := range scripts {
		k.step(script)
	}
	k.end()
}

func (k *task) changes() *changes.Task { return changes.Of(k, k.State(), k.caller, k.store.Vault()) }

func (k *task) diff(which wire.Changes) wire.DiffResult {
	k.t.Helper()
	diff, err := k.changes().Diff(k.t.Context(), which)
	if err != nil {
		k.t.Fatal(err)
	}
	return diff
}

// shows checks the whole task's diff. A doubtful file has a "?" after its name.
func (k *task) shows(want string) {
	k.t.Helper()
	diff := k.diff(wire.Changes{})
	var got []string
	for _, f := range diff.Files {
		got = append(got, f.Status+" "+f.Name+strings.Repeat("?", min(1, len(f.Doubt))))
	}
	for _, f := range diff.Left {
		got = append(got, "left "+f.Name)
	}
	k.equal(strings.Join(got, ", "), want)
}

func (k *task) tryRevert(req wire.RevertRequest) (wire.RevertResult, error) {
	result, err := k.changes().Revert(k.t.Context(), req, k)
	if !result.Revert.IsZero() {
		_ = k.Append(changes.Ending(result))
	}
	return result, err
}

func (k *task) revert(which wire.Changes) wire.RevertResult {
	k.t.Helper()
	result, err := k.tryRevert(wire.RevertRequest{Changes: which})
	if err != nil {
		k.t.Fatal(err)
	}
	return result
}

func eventsOf[T event.Data](k *task) (found []T) {
	for _, e := range k.events {
		if d, ok := e.Data.(T); ok {
			found = append(found, d)
		}
	}
	return found
}
