//go:build unix

package ipc

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestTheProfileBecomesPrivate(t *testing.T) {
	p := newProfile(t)
	check(t, os.Mkdir(p.Data, 0o755))
	must(startHost(t.Context(), t, p, 'a'))(t)
	check(t, filepath.Walk(p.Data, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestAFolderForAllUsersIsRefusedAndLeftAlone(t *testing.T) {
	p := newProfile(t)
	const shared = fs.ModeDir | fs.ModeSticky | 0o777
	check(t, errors.Join(os.Mkdir(p.Data, 0o700), os.Chmod(p.Data, shared)))
	if _, err := Own(t.Context(), p); err == nil || must(os.Stat(p.Data))(t).Mode() != shared {
		t.Fatalf("got %v", err)
	}
}

func TestSpellingsOfAProfileAgree(t *testing.T) {
	p := newProfile(t, "not", "yet")
	link := filepath.Join(t.TempDir(), "link")
	top := filepath.Dir(filepath.Dir(p.Data))
	check(t, errors.Join(os.Mkdir(top, 0o700), os.Symlink(top, link)))
	if other := must(FindProfile(env(homeVariable, link+"/not/yet/")))(t); other != p {
		t.Errorf("got %v and %v", p, other)
	}
}

func TestOtherUsersAreRefusedBothWays(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as a second user")
	}
	const other = 54321
	as := func(uid int) { check(t, syscall.Seteuid(uid)) }
	defer as(0)
	// With the folder and the socket open to all, only the peer check is left.
	p := must(FindProfile(env(homeVariable, must(os.MkdirTemp("/tmp", "taskhost-"))(t))))(t)
	t.Cleanup(func() { os.RemoveAll(p.Data) })
	must(startHost(t.Context(), t, p, 'a'))(t)
	check(t, errors.Join(os.Chmod(p.Data, 0o777), os.Chmod(filepath.Join(p.Data, socketName), 0o777)))

	as(other)
	if _, err := Dial(t.Context(), p); err == nil || !strings.Contains(err.Error(), "another user") {
		t.Errorf("dialling gave %v", err)
	}
	if _, err := Own(t.Context(), p); err == nil || !strings.Contains(err.Error(), "another user") {
		t.Errorf("owning gave %v", err)
	}
	conn := must(connectSocket(t.Context(), p))(t)
	defer conn.Close()
	as(0)
	if got, _ := io.ReadAll(io.LimitReader(conn, 1)); len(got) != 0 {
		t.Error("the host spoke to another user")
	}
	must(greeting(t.Context(), p, nil))(t)
}

func TestLeftoversDoNotBlockAHost(t *testing.T) {
	for name, leave := range map[string]func(path string) error{
		"file":   func(path string) error { return os.WriteFile(path, nil, 0o600) },
		"folder": func(path string) error { return os.Mkdir(path, 0o700) },
		"link":   func(path string) error { return os.Symlink("nowhere", path) },
	} {
		p := newProfile(t)
		check(t, errors.Join(os.Mkdir(p.Data, 0o700), leave(filepath.Join(p.Data, socketName))))
		if _, err := Dial(t.Context(), p); !errors.Is(err, ErrNoHost) {
			t.Errorf("%s: got %v", name, err)
		}
		must(startHost(t.Context(), t, p, 'a'))(t)
		must(greeting(t.Context(), p, nil))(t)
	}
}

func TestAHostOutlivesACleaner(t *testing.T) {
	t.Parallel()
	p := newProfile(t)
	must(startHost(t.Context(), t, p, 'a'))(t)
	// The second time, the watch is in place.
	for range 2 {
		for _, entry := range must(os.ReadDir(p.Data))(t) {
			check(t, os.Remove(filepath.Join(p.Data, entry.Name())))
		}
		if _, err := Own(t.Context(), p); !errors.Is(err, ErrOwned) {
			t.Fatalf("a second owner got %v", err)
		}
		must(greeting(t.Context(), p, nil))(t)
	}
}

func TestTheHostOfARemovedProfileLeavesItsSuccessorAlone(t *testing.T) {
	t.Parallel()
	p := newProfile(t)
	old := must(startHost(t.Context(), t, p, 'a'))(t)
	check(t, os.Rename(p.Data, p.Data+".old"))
	must(startHost(t.Context(), t, p, 'b'))(t)
	for deadline := time.Now().Add(3 * healDelay); time.Now().Before(deadline); time.Sleep(healDelay / 5) {
		if got := must(greeting(t.Context(), p, nil))(t); got != 'b' {
			t.Fatalf("reached host %c", got)
		}
	}
	old.closeListener()
	must(greeting(t.Context(), p, nil))(t)
}

func TestASpawnedHostHasNoTerminalOrInheritedFile(t *testing.T) {
	r, w, err := os.Pipe()
	check(t, err)
	defer r.Close()
	inheritable := must(syscall.Dup(int(w.Fd())))(t)
	conn, _, err := connectToChild(t, newProfile(t), env())
	check(t, errors.Join(err, w.Close(), syscall.Close(inheritable)))

	check(t, r.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(r); err != nil {
		t.Errorf("the host holds its starter's pipe open: %v", err)
	}
	if pid := PeerPID(conn); must(unix.Getsid(pid))(t) != pid {
		t.Error("the host is in its starter's session")
	}
}
