package proc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	"golang.org/x/sys/windows"

	"taskhost/host/config"
)

func executable(path string, env config.Env) (string, bool) {
	endings := strings.Split(strings.ToLower(cmp.Or(env.Get("PATHEXT"), ".com;.exe;.bat;.cmd")), ";")
	if slices.Contains(endings, strings.ToLower(filepath.Ext(path))) {
		endings = []string{""}
	}
	for _, ending := range endings {
		if info, err := os.Stat(path + ending); err == nil && !info.IsDir() {
			return path + ending, true
		}
	}
	return "", false
}

// Shell returns the command that runs a script: in Git's bash, or else in
// cmd.exe. The bash on PATH is not used, since it usually starts WSL.
func Shell(script, dir string, env config.Env) Command {
	if git, err := LookPath("git", "", env); err == nil {
		for _, relative := range []string{`..\..\bin\bash`, `..\..\..\bin\bash`} {
			if bash, ok := executable(filepath.Join(git, relative), env); ok {
				return Command{Args: []string{bash}, Dir: dir, Env: env, script: script}
			}
		}
	}
	system, _ := windows.GetSystemDirectory() // without it, Start reports that cmd.exe is missing
	shell := filepath.Join(system, "cmd.exe")
	return Command{Args: []string{shell}, Dir: dir, Env: env, script: script}
}

// maxCmdLine is the longest command line that cmd.exe takes, in UTF-16 units.
const maxCmdLine = 8191

// passScript gives a shell its script, unchanged, and returns the file that it made for that, if any.
//
// Git's bash reads the script from a file. Given as an argument, it would be
// cut at about 8,000 characters and have its double backslashes halved. cmd.exe
// takes it on the command line, and a script that it would cut is refused.
func passScript(cmd *exec.Cmd, script string) (file string, err error) {
	if script == "" {
		return "", nil
	}
	if strings.EqualFold(filepath.Base(cmd.Path), "cmd.exe") {
		script = strings.TrimSpace(script)
		line := `"` + cmd.Path + `" /d /s /c "` + script + `"`
		if strings.ContainsAny(script, "\r\n") || len(utf16.Encode([]rune(line))) > maxCmdLine {
			return "", fmt.Errorf("cmd.exe takes one line of at most %d characters; install Git for Windows to get bash", maxCmdLine)
		}
		cmd.SysProcAttr.CmdLine = line
		return "", nil
	}
	out, err := os.CreateTemp("", "taskhost-*.sh")
	if err != nil {
		return "", err
	}
	_, err = out.WriteString(script)
	cmd.Args = append(cmd.Args, filepath.ToSlash(out.Name()))
	return out.Name(), errors.Join(err, out.Close())
}
