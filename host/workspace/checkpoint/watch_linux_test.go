package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func inotifyRecord(watch, mask uint32, name string) (record []byte) {
	for _, field := range []uint32{watch, mask, 0, uint32(len(name))} {
		record = binary.NativeEndian.AppendUint32(record, field)
	}
	return append(record, name...)
}

func FuzzInotifyRecords(f *testing.F) {
	f.Add(append(inotifyRecord(1, unix.IN_CREATE, "a\x00\x00\x00"), inotifyRecord(2, unix.IN_DELETE, "b")...))
	f.Add(inotifyRecord(1, unix.IN_Q_OVERFLOW, ""))
	f.Add(inotifyRecord(1, unix.IN_CREATE, "cut short")[:20])
	f.Fuzz(func(t *testing.T, records []byte) {
		w := &watcher{folders: map[int]*folder{1: newFolder(""), 2: newFolder("d/")}}
		w.parse(slices.Clip(records))
		for p := range w.touched {
			if p.folder == nil || p.name == "" || !bytes.Contains(records, []byte(p.name)) {
				t.Errorf("got %+v", p)
			}
		}
	})
}

// watchesOn counts this process's inotify watches on a folder, as the kernel lists them.
func watchesOn(t *testing.T, folder string) (watches int) {
	var seen unix.Stat_t
	descriptors, err := filepath.Glob("/proc/self/fdinfo/*")
	if err := errors.Join(err, unix.Stat(folder, &seen)); err != nil {
		t.Fatal(err)
	}
	for _, path := range descriptors {
		info, _ := os.ReadFile(path)
		watches += strings.Count(string(info), fmt.Sprintf(" ino:%x sdev:", seen.Ino))
	}
	return watches
}

func TestAHundredTasksWatchTheirRepositoryOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.sh("mkdir d; echo 1 > d/a; git init -q; git add .; git commit -qm first")
	tasks := make([]*task, 100)
	var starting sync.WaitGroup
	for i := range tasks {
		tasks[i] = w.task()
		starting.Go(tasks[i].start)
	}
	starting.Wait()
	journals, _ := os.ReadDir(w.store.folder)
	w.equal(fmt.Sprint(watchesOn(t, w.folder), watchesOn(t, w.folder+"/d"), len(journals)), "1 1 1")
	tasks[42].step("echo 2 > d/a")
	for _, k := range tasks {
		k.end()
	}
	tasks[42].shows("modified d/a")
	tasks[43].shows("")
}
