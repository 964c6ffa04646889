//go:build nsxpc

package nsxpc

/*
#cgo LDFLAGS: -framework Foundation
#include <stdlib.h>
#include "pipe.h"
*/
import "C"

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"

	"taskhost/host/bundle"
	"taskhost/host/external/transport"
)

// The service's listener must run on the main thread.
func init() { runtime.LockOSThread() }

// Main runs the service or a bridge, and then never returns, if this process
// was started as one. Only main may call it.
func Main() {
	switch {
	case filepath.Base(os.Args[0]) == bundle.ServiceExecutable:
		go accept()
		C.pipe_listen()
		os.Exit(1)
	case len(os.Args) == 2 && os.Args[1] == transport.BridgeCommand:
		transport.Bridge(pipe{C.pipe_connect(C.CString(bundle.ServiceID))})
	case len(os.Args) == 1 && os.Getppid() == 1: // opened from the Finder
		os.Args = append(os.Args, "desktop")
	}
	runtime.UnlockOSThread()
}

func accept() {
	for {
		p := pipe{C.pipe_accept()}
		go func() {
			transport.Serve(p)
			C.pipe_free(p.object)
		}()
	}
}

// pipe is a [transport.Pipe]. A message that cannot be sent closes it, which Receive reports.
type pipe struct{ object unsafe.Pointer }

func (p pipe) Send(frame []byte) error {
	C.pipe_send(p.object, unsafe.Pointer(unsafe.SliceData(frame)), C.size_t(len(frame)))
	return nil
}

func (p pipe) Fail(reason string) error {
	text := C.CString(strings.ToValidUTF8(reason, "\uFFFD"))
	defer C.free(unsafe.Pointer(text))
	C.pipe_fail(p.object, text)
	return nil
}

func (p pipe) Receive() ([]byte, error) {
	var bytes unsafe.Pointer
	var size C.size_t
	message := C.pipe_receive(p.object, &bytes, &size)
	if message == C.PipeClosed {
		return nil, io.EOF
	}
	defer C.free(bytes)
	frame := C.GoBytes(bytes, C.int(size))
	if message == C.PipeFailure {
		return nil, transport.Failure(frame)
	}
	return frame, nil
}

func (p pipe) Close() error {
	C.pipe_close(p.object)
	return nil
}
