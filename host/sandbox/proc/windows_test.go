//go:build windows

package proc

import (
	"os"
	"os/exec"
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

func TestBashGetsItsScriptUnchanged(t *testing.T) {
	script := `echo 'a\\b' "c" é` + "\n#" + strings.Repeat("x", 40_000)
	cmd := &exec.Cmd{Path: `C:\Git\bin\bash.exe`, Args: []string{"bash"}}
	file, err := passScript(cmd, script)
	if err != nil {
		t.Fatal(err)
	}
	defer os.Remove(file)
	if text, err := os.ReadFile(cmd.Args[1]); string(text) != script || len(cmd.Args) != 2 {
		t.Errorf("bash got %d bytes through %q, %v", len(text), cmd.Args, err)
	}
}

func TestAScriptThatCmdWouldCutIsRefused(t *testing.T) {
	for _, script := range []string{"echo one\necho two", "echo " + strings.Repeat("x", maxCmdLine)} {
		if err := Run(t.Context(), Shell(script, "", nil)); err == nil || !strings.Contains(err.Error(), "one line") {
			t.Errorf("got %v", err)
		}
	}
}
