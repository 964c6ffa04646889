package logfile

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
)

func TestLogKeepsItsNewestWholeRecords(t *testing.T) {
	path := filepath.Join(t.TempDir(), "host.log")
	defer func() { _ = debug.SetCrashOutput(nil, debug.CrashOptions{}) }()
	for range 3 {
		log, file, err := Open(path, slog.LevelInfo)
		if err != nil {
			t.Fatal(err)
		}
		log.Info("huge", "text", strings.Repeat("é", logLimit))
		for i := range 1000 {
			log.Info("filler", "text", strings.Repeat("x", 1000), "n", i)
			log.Debug("hidden")
		}
		file.Close()
	}
	text, _ := os.ReadFile(path)
	if len(text) > logLimit || len(text) < logLimit/2-recordLimit || !strings.HasSuffix(string(text), " n=999\n") {
		t.Errorf("the log has %d bytes and ends in %q", len(text), text[max(0, len(text)-20):])
	}
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "time=") || strings.Contains(line, "hidden") {
			t.Fatalf("the log has the line %.80q", line)
		}
	}
}

func TestLogRecordsACrash(t *testing.T) {
	if path := os.Getenv("CRASH_INTO"); path != "" {
		_, file, _ := Open(path, slog.LevelInfo)
		defer file.Close()
		panic("something broke")
	}
	path := filepath.Join(t.TempDir(), "host.log")
	cmd := exec.Command(os.Args[0], "-test.run=^TestLogRecordsACrash$")
	cmd.Env = append(os.Environ(), "CRASH_INTO="+path)
	err := cmd.Run()
	if text, _ := os.ReadFile(path); err == nil || !strings.Contains(string(text), "something broke") {
		t.Errorf("the process ended with %v, and the log has %q", err, text)
	}
}
