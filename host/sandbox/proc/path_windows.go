package proc

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
// cmd.exe. The bash on PATH is passed over, since it is usually the door to WSL.
func Shell(script, dir string, env config.Env) Command {
	if git, err := LookPath("git", "", env); err == nil {
		for _, relative := range []string{`..\..\bin\bash`, `..\..\..\bin\bash`} {
			if bash, ok := executable(filepath.Join(git, relative), env); ok {
				return Command{Args: []string{bash, "-c", script}, Dir: dir, Env: env}
			}
		}
	}
	system, _ := windows.GetSystemDirectory() // without it, Start reports that cmd.exe is missing
	shell := filepath.Join(system, "cmd.exe")
	return Command{Args: []string{shell}, Dir: dir, Env: env, Line: `"` + shell + `" /d /s /c "` + script + `"`}
}
