//go:build windows

package proc

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func TestBatchFileArgumentsStayText(t *testing.T) {
	batch := filepath.Join(t.TempDir(), "shim.cmd")
	if err := os.WriteFile(batch, []byte("@echo %1\r\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := Run(t.Context(), Command{Args: []string{batch, "acp"}, Stdout: &out}); err != nil || out.String() != "acp\r\n" {
		t.Errorf("got %q, %v", &out, err)
	}
	if err := Run(t.Context(), Command{Args: []string{batch, "a&echo b"}}); err == nil || !strings.Contains(err.Error(), "batch file") {
		t.Errorf("got %v", err)
	}
}
