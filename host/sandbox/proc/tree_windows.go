package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Main must be the first call of main, and of TestMain in tests that start
// processes. Windows needs no supervisor, so here it does nothing.
func Main() {}

// Pool starts commands. On Windows there is nothing to keep between them.
type Pool struct{}

// Close does nothing.
func (*Pool) Close() {}

// tree is a job object, which the system kills when our handle to it closes.
type tree struct {
	pid     int
	cmd     *exec.Cmd
	process windows.Handle
	script  string // a file to remove at the end, or ""

	mu      sync.Mutex
	job     windows.Handle // zero once closed
	stopped bool
}

func (*Pool) startTree(path string, c Command, streams [3]*os.File) (*tree, error) {
	if ending := strings.ToLower(filepath.Ext(path)); ending == ".cmd" || ending == ".bat" {
		if strings.ContainsAny(strings.Join(c.Args[1:], ""), "\"%!^&|<>\r\n") {
			return nil, fmt.Errorf("%s is a batch file, and cmd.exe would interpret its arguments", path)
		}
	}
	cmd := &exec.Cmd{Path: path, Args: append([]string{path}, c.Args[1:]...), Dir: c.Dir, Env: c.Env.Without()}
	if streams[0] != nil {
		cmd.Stdin = streams[0]
	}
	if streams[1] != nil {
		cmd.Stdout = streams[1]
	}
	if streams[2] != nil {
		cmd.Stderr = streams[2]
	}
	// Suspended, the command can start nothing before it is in the job.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP,
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := &tree{cmd: cmd, job: job}
	t.script, err = passScript(cmd, c.script)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.removeScript()
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	t.pid = cmd.Process.Pid
	origins.set(t, c.Task)
	if err := t.enrol(); err != nil {
		_ = cmd.Process.Kill()
		t.waitAll()
		return nil, err
	}
	return t, nil
}

func (t *tree) enrol() error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	// The id is still the command's: cmd holds a handle to it until Wait.
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME |
		windows.PROCESS_QUERY_LIMITED_INFORMATION | windows.SYNCHRONIZE
	t.process, err = windows.OpenProcess(access, false, uint32(t.pid))
	if err != nil {
		return err
	}
	if err := windows.AssignProcessToJobObject(t.job, t.process); err != nil {
		return err
	}
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(t.process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (t *tree) waitCommand() ending {
	code := uint32(1)
	if _, err := windows.WaitForSingleObject(t.process, windows.INFINITE); err == nil {
		_ = windows.GetExitCodeProcess(t.process, &code)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return ending{Exit: Exit{Code: int(code)}, Survivors: t.populated(), Stopped: t.stopped}
}

// waitAll polls, because Windows does not promise to deliver a job's notifications.
func (t *tree) waitAll() {
	for pause := time.Millisecond; t.populated(); pause = min(2*pause, 250*time.Millisecond) {
		time.Sleep(pause)
	}
	_ = t.cmd.Wait()
	t.removeScript()
	origins.remove(t)
	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = windows.CloseHandle(t.job), windows.CloseHandle(t.process)
	t.job = 0
}

func (t *tree) populated() bool {
	var accounts struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_      [4]int64
		_      [2]uint32
		active uint32
		_      uint32
	}
	err := windows.QueryInformationJobObject(t.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounts)), uint32(unsafe.Sizeof(accounts)), nil)
	return err == nil && accounts.active > 0
}

func (t *tree) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job != 0 {
		state, _ := windows.WaitForSingleObject(t.process, 0)
		t.stopped = t.stopped || state != windows.WAIT_OBJECT_0
		_ = windows.TerminateJobObject(t.job, 1)
	}
}

func (t *tree) removeScript() {
	if t.script != "" {
		_ = os.Remove(t.script) // it is in the temporary folder
	}
}

// SelfPath returns this executable.
func SelfPath() (string, error) { return os.Executable() }
