package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"taskhost/host/config"
)

// patient is longer than any test, and bounds what a failed one leaves behind.
const patient = 2 * time.Minute

func TestMain(m *testing.M) {
	Main()
	if role := os.Getenv("PROC_ROLE"); role != "" {
		play(role)
		syscall.Exit(0)
	}
	goleak.VerifyTestMain(m)
}

// play is this test program as a member of a tree. Every member inherits
// standard output, so its end shows that all have gone without anyone holding a pid.
func play(role string) {
	spawn := func(role string) {
		c := as(role)
		cmd := &exec.Cmd{Path: c.Args[0], Env: c.Env, Stdout: os.Stdout}
		if runtime.GOOS != "darwin" || os.Getenv("PROC_ROLE") == "parent" { // there, only one whose parent lives may leave
			cmd.SysProcAttr = ownSession()
		}
		if err := cmd.Start(); err != nil {
			panic(err)
		}
	}
	switch role {
	case "host":
		c := as("parent")
		c.Stdout = os.Stdout
		panic(Run(context.Background(), c))
	case "parent":
		spawn("middle")
		time.Sleep(patient)
	case "middle":
		spawn("stubborn")
		if runtime.GOOS == "darwin" {
			time.Sleep(patient) // there, an orphan in its own session is out of reach
		}
	case "leaver":
		spawn("stubborn")
	case "stubborn":
		signal.Ignore(syscall.SIGTERM, syscall.SIGHUP)
		fmt.Println("ready")
		time.Sleep(patient)
	case "daemon": // leaves an orphan in a session of its own, with no mark in its environment
		spawn("announcer")
	case "announcer":
		fmt.Println(os.Getpid())
		time.Sleep(patient)
	case "report":
		input, _ := io.ReadAll(os.Stdin)
		here, _ := os.Getwd()
		if filepath.Base(os.Getenv("PWD")) != filepath.Base(here) {
			here = "a stale PWD"
		}
		fmt.Printf("%s|%s|%s|%s|%q", input, filepath.Base(here), os.Getenv("PROC_GIVEN"), os.Getenv("PROC_OURS"), os.Args[1:])
		fmt.Fprint(os.Stderr, "trouble")
		syscall.Exit(3)
	}
}

func as(role string, args ...string) Command {
	self, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return Command{Args: append([]string{self}, args...), Env: config.Env{"PROC_ROLE=" + role}}
}

func awaitReady(t *testing.T, out io.Reader) {
	t.Helper()
	if line, err := bufio.NewReader(out).ReadString('\n'); line != "ready\n" {
		t.Fatalf("read %q, %v", line, err)
	}
}

func awaitGone(t *testing.T, out io.ReadCloser, within time.Duration) {
	t.Helper()
	gone := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, out)
		close(gone)
	}()
	select {
	case <-gone:
		_ = out.Close()
	case <-time.After(within):
		t.Fatal("a member of the tree is still running")
	}
}

func startPiped(ctx context.Context, t *testing.T, c Command) *Process {
	t.Helper()
	c.Piped = true
	p, err := Start(ctx, c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Kill()
		_, _ = p.Stdin.Close(), p.Stdout.Close()
	})
	return p
}

func TestCommandGetsOnlyWhatItIsGiven(t *testing.T) {
	t.Setenv("PROC_OURS", "leaked")
	c := as("report", "a b", `"é"`, "")
	c.Dir, c.Env = filepath.Join(t.TempDir(), "thé folder"), append(c.Env, "PROC_GIVEN=given", "PWD=elsewhere")
	if err := os.Mkdir(c.Dir, 0o700); err != nil {
		t.Fatal(err)
	}
	var out, problems strings.Builder
	c.Stdin, c.Stdout, c.Stderr = strings.NewReader("input"), &out, &problems
	if err := Run(t.Context(), c); !errors.Is(err, Exit{Code: 3}) {
		t.Errorf("ended with %v", err)
	}
	if want := `input|thé folder|given||["a b" "\"é\"" ""]`; out.String() != want || problems.String() != "trouble" {
		t.Errorf("got %s and %s, want %s", &out, &problems, want)
	}
}

func TestCancelEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	p := startPiped(ctx, t, as("parent"))
	awaitReady(t, p.Stdout)
	cancel()
	awaitGone(t, p.Stdout, patient/4)
	if p.Wait() == nil {
		t.Error("a killed command succeeded")
	}
}

func TestNothingOutlivesAKilledHost(t *testing.T) {
	t.Parallel()
	out, theirs, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	c := as("host")
	host := &exec.Cmd{Path: c.Args[0], Env: c.Env, Stdout: theirs}
	if err := errors.Join(host.Start(), theirs.Close()); err != nil {
		t.Fatal(err)
	}
	awaitReady(t, out)
	_, _ = host.Process.Kill(), host.Wait()
	awaitGone(t, out, patient/4)
}

func TestTreeOutlastsItsCommand(t *testing.T) {
	t.Parallel()
	p := startPiped(t.Context(), t, as("leaver"))
	awaitReady(t, p.Stdout)
	if err := p.Exit().Err(); err != nil || !p.Survived() {
		t.Fatalf("ended with %v, survived: %v", err, p.Survived())
	}
	select {
	case <-p.Done():
		t.Fatal("done, with a member running")
	case <-time.After(100 * time.Millisecond):
	}
	if err := p.Wait(); err != nil {
		t.Error(err)
	}
	awaitGone(t, p.Stdout, patient/4)
}

func TestShell(t *testing.T) {
	var out strings.Builder
	c := Shell(`echo one&& exit 7`, t.TempDir(), nil)
	c.Stdout = &out
	if err := Run(t.Context(), c); !errors.Is(err, Exit{Code: 7}) || strings.TrimSpace(out.String()) != "one" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestLookPath(t *testing.T) {
	self := as("").Args[0]
	folder, name := filepath.Split(self)
	t.Setenv("PATH", folder)
	t.Chdir(folder)
	for _, path := range []string{"", ".", t.TempDir()} {
		if found, err := LookPath(name, folder, config.Env{"PATH=" + path}); !errors.Is(err, exec.ErrNotFound) {
			t.Errorf("with PATH %q: found %q, %v", path, found, err)
		}
	}
	if found, err := LookPath(strings.TrimSuffix(name, ".exe"), "", config.Env{"PATH=" + folder}); found != self {
		t.Errorf("by PATH: found %q, %v", found, err)
	}
	if found, err := LookPath("./"+name, folder, nil); found != self {
		t.Errorf("by folder: found %q, %v", found, err)
	}
}

func TestFailureToStartNamesItsCause(t *testing.T) {
	junk := filepath.Join(t.TempDir(), "junk.exe")
	if err := os.WriteFile(junk, []byte("\x00not a program"), 0o700); err != nil {
		t.Fatal(err)
	}
	for want, c := range map[string]Command{
		"the command is empty":     {},
		`"nowhere" is not on PATH`: {Args: []string{"nowhere"}},
		"gone does not exist":      {Args: as("").Args, Dir: filepath.Join(t.TempDir(), "gone")},
		"starting " + junk:         {Args: []string{junk}, Piped: true},
	} {
		if err := Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// BenchmarkCommand shows what supervision adds to the cheapest shell command.
func BenchmarkCommand(b *testing.B) {
	c := Shell("exit 0", "", nil)
	var pool Pool
	defer pool.Close()
	for name, run := range map[string]func() error{
		"warm": func() error {
			p, err := pool.Start(b.Context(), c)
			if err != nil {
				return err
			}
			<-p.Done()
			return p.Exit().Err()
		},
		"supervised": func() error { return Run(b.Context(), c) },
		"bare":       func() error { return exec.Command(c.Args[0], c.Args[1:]...).Run() },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
