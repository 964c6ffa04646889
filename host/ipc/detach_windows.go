package ipc

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"
)

func rooted(name string) bool { return filepath.IsAbs(name) }

// detach starts a program on a hidden console of its own, so that its
// children open no windows, and, where that is allowed, outside the starter's
// job, which an editor may end as it closes.
func detach(argv, env []string, output *os.File) (wait func() string, err error) {
	var cmd *exec.Cmd
	for _, breakaway := range []uint32{windows.CREATE_BREAKAWAY_FROM_JOB, 0} {
		cmd = &exec.Cmd{
			Path: argv[0], Args: argv, Env: env, Stdout: output, Stderr: output,
			Dir: filepath.VolumeName(argv[0]) + `\`,
			SysProcAttr: &syscall.SysProcAttr{
				CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP | breakaway,
			},
		}
		if err = cmd.Start(); !errors.Is(err, windows.ERROR_ACCESS_DENIED) {
			break
		}
	}
	return func() string {
		_ = cmd.Wait() // The state says it all.
		return cmd.ProcessState.String()
	}, err
}
