// Package logfile keeps the host's diagnostics in a file of bounded size.
package logfile

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"sync"
)

const (
	logLimit    = 2 << 20
	recordLimit = 8 << 10
)

// Open opens the host's diagnostics, where the runtime also reports a crash
// of this process. The file stays within logLimit by losing its older half.
func Open(path string, level slog.Level) (*slog.Logger, io.Closer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, nil, err
	}
	// The runtime keeps its own descriptor. Closing the log leaves that open,
	// because deferred calls run before a panic is reported.
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		err = debug.SetCrashOutput(file, debug.CrashOptions{})
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return slog.New(slog.NewTextHandler(&boundedLog{file: file, size: size}, &slog.HandlerOptions{Level: level})), file, nil
}

// boundedLog takes one record in each write.
type boundedLog struct {
	mu   sync.Mutex
	file *os.File
	size int64
}

func (l *boundedLog) Write(record []byte) (int, error) {
	whole := len(record)
	if whole > recordLimit {
		record = append(bytes.ToValidUTF8(record[:recordLimit], nil), "…\n"...)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.size+int64(len(record)) > logLimit {
		record = append(l.newerHalf(), record...)
		// Cutting the file in place keeps the runtime's descriptor good.
		if err := os.Truncate(l.file.Name(), 0); err != nil && !os.IsNotExist(err) {
			return 0, err
		}
		l.size = 0
	}
	n, err := l.file.Write(record)
	l.size += int64(n)
	if err != nil {
		return 0, err
	}
	return whole, nil
}

func (l *boundedLog) newerHalf() []byte {
	file, err := os.Open(l.file.Name())
	if err != nil {
		return nil
	}
	defer file.Close()
	half := make([]byte, logLimit/2)
	n, _ := file.ReadAt(half, l.size-logLimit/2)
	_, records, _ := bytes.Cut(half[:n], []byte("\n"))
	return records
}
