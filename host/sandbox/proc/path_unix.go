//go:build unix

package proc

import (
	"cmp"
	"os/exec"

	"taskhost/host/config"
)

func executable(path string, _ config.Env) (string, bool) {
	_, err := exec.LookPath(path)
	return path, err == nil
}

// Shell returns the command that runs a script: in bash, or else in sh.
func Shell(script, dir string, env config.Env) Command {
	shell, err := LookPath("bash", "", env)
	if err != nil {
		shell, _ = exec.LookPath("/bin/bash")
	}
	return Command{Args: []string{cmp.Or(shell, "/bin/sh"), "-c", script}, Dir: dir, Env: env}
}
