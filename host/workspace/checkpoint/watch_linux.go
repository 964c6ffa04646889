package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"

	"taskhost/host/workspace/files"
)

const watched = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_MODIFY | unix.IN_CLOSE_WRITE |
	unix.IN_ATTRIB | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK

// watcher says which names in a tree were touched, from inotify. The kernel queues
// an event before the call that caused it returns, so once a command has exited
// there is nothing to wait for. No goroutine reads the queue in between.
type watcher struct {
	fd      int // negative once watching has failed, as it does at the system's limits
	folders map[int]*folder
	buffer  []byte

	// These hold what has been read from the queue since the last take.
	touched map[place]bool
	missed  bool // some events were lost
	arrival bool // see sawArrival
}

func newWatcher() *watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return &watcher{fd: -1}
	}
	return &watcher{fd: fd, folders: map[int]*folder{}, buffer: make([]byte, 16<<10)}
}

// add watches a folder. Call it before listing the folder, so that nothing falls in between.
func (w *watcher) add(f *folder, path string) {
	if w.fd < 0 {
		return
	}
	id, err := unix.InotifyAddWatch(w.fd, path, watched)
	switch {
	case errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.ENOMEM):
		w.close() // other programs need watches too
	case err != nil:
		w.remove(f) // it has gone or cannot be read, and its parent reports when that changes
	case id != f.watch:
		w.remove(f)
		if renamed := w.folders[id]; renamed != nil {
			renamed.watch = 0
		}
		f.watch, w.folders[id] = id, f
	}
}

func (w *watcher) remove(f *folder) {
	if w.fd >= 0 && f.watch != 0 {
		_, _ = unix.InotifyRmWatch(w.fd, uint32(f.watch)) // the kernel drops the watch of a deleted folder by itself
		delete(w.folders, f.watch)
	}
	f.watch = 0
}

// take returns what was touched since the last call. If that is not complete, the tree must be scanned.
func (w *watcher) take() (touched map[place]bool, complete bool) {
	w.read()
	touched, complete = w.touched, len(w.folders) > 0 && !w.missed
	w.touched, w.missed, w.arrival = nil, false, false
	return touched, complete
}

// sawArrival reports whether a command file may have appeared since the last take: by its own name, or in a new folder.
func (w *watcher) sawArrival() bool {
	w.read()
	return w.arrival || w.missed
}

// read empties the kernel's queue.
func (w *watcher) read() {
	for w.fd >= 0 {
		n, err := unix.Read(w.fd, w.buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			w.missed = w.missed || !errors.Is(err, unix.EAGAIN)
			return
		}
		w.parse(w.buffer[:n])
	}
}

func (w *watcher) parse(events []byte) {
	if w.touched == nil {
		w.touched = map[place]bool{}
	}
	for len(events) >= unix.SizeofInotifyEvent {
		id := int(int32(binary.NativeEndian.Uint32(events)))
		mask := binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		if end > len(events) {
			w.missed = true // The kernel never splits a record, so nothing here can be trusted.
			return
		}
		name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
		events = events[end:]
		switch f := w.folders[id]; {
		case mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0:
			w.missed = true
		case f == nil:
		case name != "":
			w.touched[place{f, name}] = true
			arrived := mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0
			w.arrival = w.arrival || arrived && (mask&unix.IN_ISDIR != 0 || files.IsCommandName(name))
		case f.prefix == "":
			w.missed = true // the top has no parent to say what became of it
		}
	}
}

func (w *watcher) close() {
	if w.fd >= 0 {
		_ = unix.Close(w.fd)
	}
	w.fd, w.folders = -1, nil
}
