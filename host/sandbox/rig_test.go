//go:build unix

package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/sandbox/proc"
	"taskhost/host/workspace/files"
)

func TestMain(m *testing.M) {
	Main()
	if len(os.Args) > 2 && os.Args[1] == "play" {
		if err := play(os.Args[2], os.Args[3:]); err != nil {
			fmt.Println(err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
	goleak.VerifyTestMain(m)
}

// play is this test program as a command, which scripts call as "$PLAY" play ROLE.
func play(role string, args []string) error {
	switch role {
	case "dial":
		_, err := net.DialTimeout(args[0], args[1], 10*time.Second)
		return err
	case "send": // from one of a pair of datagram sockets
		pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return syscall.Sendto(pair[0], []byte("x"), 0, &syscall.SockaddrUnix{Name: args[0]})
	case "serve":
		listener, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		fmt.Println("ready")
		return http.Serve(listener, nil)
	case "get": // through the proxy, even to the loopback
		proxy, err := url.Parse(os.Getenv("HTTP_PROXY"))
		if err != nil {
			return err
		}
		answer, err := (&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}).Get(args[0])
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		_, err = io.Copy(os.Stdout, answer.Body)
		return err
	case "probe":
		fmt.Printf("%+v", Probe())
		return nil
	case "host": // starts a confined job, and waits to be killed
		s := New(event.NewID(), args[0], nil)
		c := proc.Shell("setsid sleep 120 & echo ready $TMPDIR; sleep 120", "/", os.Environ())
		c.Stdout = os.Stdout
		p, err := s.Start(context.Background(), &Policy{ReadOnly: true}, c)
		if err != nil {
			return err
		}
		return p.Wait()
	}
	return fmt.Errorf("no role %q", role)
}

// rig is a sandbox with a home, a profile and a project that the test made.
type rig struct {
	*Sandbox
	t      testing.TB
	top    string
	policy Policy

	mu     sync.Mutex
	asked  []string
	answer error
}

func newRig(t testing.TB, e *enforcer) *rig {
	top, err := os.MkdirTemp("/tmp", "sandbox-test-") // short, for sockets
	r := &rig{t: t}
	r.check(err)
	r.top, err = filepath.EvalSymlinks(top)
	r.check(err)
	self, err := os.Executable()
	r.check(err)
	r.policy = Policy{
		Folders: []string{r.path("thé project")}, Profile: []string{r.path("profile")}, ReadOnly: e != nil && e.level < Full,
		Env: config.Env{"PATH=" + os.Getenv("PATH"), "HOME=" + r.path("home"), "TOP=" + r.top, "PLAY=" + self, "LC_ALL=C", "GORACE=atexit_sleep_ms=0"},
	}
	r.put("thé project/file", "profile/accounts.json", "home/notes", "outside/file")
	task := event.NewID()
	r.open(task, e)
	t.Cleanup(func() {
		r.Close()
		r.check(Forget(r.path("profile"), task))
		r.check(files.RemoveAll(top))
	})
	return r
}

func (r *rig) open(task event.ID, e *enforcer) {
	r.Sandbox = New(task, r.path("profile"), func(_ context.Context, host string) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.asked = append(r.asked, host)
		return r.answer
	})
	if e != nil {
		r.enforcer = func() (*enforcer, error) { return e, nil }
	}
}

// fullRig returns a rig on this machine's own enforcer, which must be a full one.
func fullRig(t testing.TB) *rig {
	if support := Probe(); support.Level != Full {
		t.Skipf("this machine has no full sandbox: %s", support.Why)
	}
	return newRig(t, nil)
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.top, name) }

// put makes files that hold "original", or what follows "=" in their names.
func (r *rig) put(names ...string) {
	r.t.Helper()
	for _, name := range names {
		name, text, given := strings.Cut(name, "=")
		if !given {
			text = "original"
		}
		r.check(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
		r.check(os.WriteFile(r.path(name), []byte(text), 0o644))
	}
}

func (r *rig) command(script string) proc.Command {
	return proc.Shell(script, r.policy.Folders[0], r.policy.Env)
}

func (r *rig) runUnder(policy *Policy, script string) (string, error) {
	r.t.Helper()
	var out strings.Builder
	c := r.command(script)
	c.Stdout, c.Stderr = &out, &out
	p, err := r.Start(r.t.Context(), policy, c)
	r.check(err)
	err = p.Wait()
	return strings.TrimSpace(out.String()), err
}

func (r *rig) works(script string) string {
	r.t.Helper()
	out, err := r.runUnder(&r.policy, script)
	if err != nil {
		r.t.Errorf("%s: %v: %s", script, err, out)
	}
	return out
}

func (r *rig) fails(script string) string {
	r.t.Helper()
	out, err := r.runUnder(&r.policy, script)
	if err == nil {
		r.t.Errorf("%s was allowed: %s", script, out)
	}
	return out
}

// outside runs a script unconfined, where it must work.
func (r *rig) outside(script string) string {
	r.t.Helper()
	out, err := r.runUnder(nil, script)
	if err != nil {
		r.t.Errorf("%s, outside: %v: %s", script, err, out)
	}
	return out
}

// background starts a script that prints "ready".
func (r *rig) background(script string) *proc.Process {
	r.t.Helper()
	c := r.command(script)
	c.Piped = true
	p, err := r.Start(r.t.Context(), &r.policy, c)
	r.check(err)
	r.t.Cleanup(func() { _, _ = p.Stdin.Close(), p.Stdout.Close() })
	var word string
	if _, err := fmt.Fscan(p.Stdout, &word); word != "ready" {
		r.t.Fatalf("%s said %q, %v", script, word, err)
	}
	return p
}

func (r *rig) equal(got, want any) {
	r.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.t.Errorf("got %v, want %v", got, want)
	}
}

func (r *rig) contains(text, part string) {
	r.t.Helper()
	if !strings.Contains(text, part) {
		r.t.Errorf("%q lacks %q", text, part)
	}
}
