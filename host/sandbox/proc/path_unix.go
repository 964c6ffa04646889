//go:build unix

package proc

import (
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
		shell, err = exec.LookPath("/bin/bash")
		if err != nil {
			shell = "/bin/sh"
		}
	}
	return Command{Args: []string{shell, "-c", script}, Dir: dir, Env: env}
}
