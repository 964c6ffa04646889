package proc

import (
	"errors"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"taskhost/eventlog/event"
	"taskhost/host/config"
)

// treeOrigin asks each job whether a process is in it.
func treeOrigin(pid int) (event.ID, error) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION, false, uint32(pid))
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		process, err = windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid)) // enough for Windows, but not for Wine
	}
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return event.ID{}, nil // an elevated process, which no job of ours holds
	} else if err != nil {
		return event.ID{}, ErrProcessGone
	}
	defer windows.CloseHandle(process) //nolint:errcheck // the handle is valid
	const stillActive = 259
	var code uint32
	if err := windows.GetExitCodeProcess(process, &code); err != nil || code != stillActive {
		return event.ID{}, ErrProcessGone
	}
	isProcessInJob := windows.NewLazySystemDLL("kernel32.dll").NewProc("IsProcessInJob")
	return origins.find(func(t *tree) bool {
		// The job is open: a tree leaves the table before it closes its job.
		var inside int32
		ok, _, _ := isProcessInJob.Call(uintptr(process), uintptr(t.job), uintptr(unsafe.Pointer(&inside)))
		return t.job != 0 && ok != 0 && inside != 0
	}), nil
}

// startingEnv returns nothing. A process cannot leave its job, so it needs no mark.
func startingEnv(int) config.Env { return nil }

func youngerThan(time.Duration) []int { return nil }
