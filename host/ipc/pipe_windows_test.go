package ipc

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
)

// onlyUser checks a descriptor itself, because Wine stores one but does not enforce it.
func onlyUser(t *testing.T, descriptor *windows.SECURITY_DESCRIPTOR) {
	t.Helper()
	list, _, err := descriptor.DACL()
	check(t, err)
	if list == nil || list.AceCount == 0 {
		t.Fatalf("the descriptor is %s", descriptor)
	}
	for i := range uint32(list.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		check(t, windows.GetAce(list, i, &entry))
		// Wine adds the system to what it derives from a Unix folder's mode.
		who := (*windows.SID)(unsafe.Pointer(&entry.SidStart))
		if !who.Equals(must(currentUser())(t)) && !who.IsWellKnown(windows.WinLocalSystemSid) {
			t.Errorf("%s has access in %s", who, descriptor)
		}
	}
}

func TestThePipeAndTheProfileArePrivate(t *testing.T) {
	p := newProfile(t)
	must(startHost(t.Context(), t, p, 'a'))(t)
	conn := must(Dial(t.Context(), p))(t)
	defer conn.Close()
	onlyUser(t, must(windows.GetSecurityInfo(handle(conn.(*pipe).Conn), windows.SE_KERNEL_OBJECT, windows.DACL_SECURITY_INFORMATION))(t))
	onlyUser(t, must(windows.GetNamedSecurityInfo(p.Data, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION))(t))
}

func TestAStalePipeNameIsNoHost(t *testing.T) {
	p := newProfile(t)
	check(t, errors.Join(os.Mkdir(p.Data, 0o700), os.WriteFile(filepath.Join(p.Data, nameFile), []byte("GONE"), 0o600)))
	if _, err := Dial(t.Context(), p); !errors.Is(err, ErrNoHost) {
		t.Fatalf("got %v", err)
	}
	must(startHost(t.Context(), t, p, 'a'))(t)
	must(greeting(t.Context(), p, nil))(t)
}

func TestAHostStartsInAJobThatForbidsBreakingAway(t *testing.T) {
	job := must(windows.CreateJobObject(nil, nil))(t)
	defer func() { check(t, windows.CloseHandle(job)) }()
	check(t, windows.AssignProcessToJobObject(job, windows.CurrentProcess()))
	_, _, err := connectToChild(t, newProfile(t), env())
	check(t, err)
}
