package proc

import (
	"errors"
	"fmt"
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

// tree is a job object, which the system kills when our handle to it closes.
type tree struct {
	pid     int
	cmd     *exec.Cmd
	process windows.Handle

	mu  sync.Mutex
	job windows.Handle // zero once closed
}

func startTree(cmd *exec.Cmd, path string, c Command) (*tree, error) {
	if ending := strings.ToLower(filepath.Ext(path)); ending == ".cmd" || ending == ".bat" {
		if strings.ContainsAny(strings.Join(c.Args[1:], ""), "\"%!^&|<>\r\n") {
			return nil, fmt.Errorf("%s is a batch file, and cmd.exe would interpret its arguments", path)
		}
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	// Suspended, the command can start nothing before it is in the job.
	cmd.Path, cmd.Args, cmd.Env = path, append([]string{path}, c.Args[1:]...), c.Env.Without()
	cmd.SysProcAttr = &syscall.SysProcAttr{
		CmdLine:       c.Line,
		CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP,
	}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	t := &tree{pid: cmd.Process.Pid, cmd: cmd, job: job}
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
	return ending{Exit{Code: int(code)}, t.populated()}
}

// waitAll polls, because Windows does not promise to deliver a job's notifications.
func (t *tree) waitAll() {
	for pause := time.Millisecond; t.populated(); pause = min(2*pause, 250*time.Millisecond) {
		time.Sleep(pause)
	}
	_ = t.cmd.Wait()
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
		_ = windows.TerminateJobObject(t.job, 1)
	}
}
