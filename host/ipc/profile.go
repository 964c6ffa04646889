package ipc

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
)

// Profile is where one host keeps its files. Both folders are absolute and
// free of symbolic links, so every spelling of a profile compares equal.
type Profile struct {
	Data   string
	Config string
}

// FindProfile returns $TASKHOST_HOME, or else the user's usual folders. It creates nothing.
func FindProfile(getenv func(string) string) (Profile, error) {
	data, config := profileFolders(runtime.GOOS, getenv)
	if data == "" || config == "" {
		return Profile{}, errors.New("cannot find your home folder; set " + homeVariable + " to the folder that should hold your tasks")
	}
	var p Profile
	var err error
	p.Data, err = canonical(data)
	p.Config = p.Data
	if err == nil && config != data {
		p.Config, err = canonical(config)
	}
	if err != nil {
		return Profile{}, fmt.Errorf("cannot use the profile %s: %w", data, err)
	}
	return p, nil
}

// ConfigFile returns the path of config.toml.
func (p Profile) ConfigFile() string { return filepath.Join(p.Config, "config.toml") }

// Database returns the path of the event log.
func (p Profile) Database() string { return filepath.Join(p.Data, "taskhost.db") }

// LogFile returns the path of the host's diagnostics.
func (p Profile) LogFile() string { return filepath.Join(p.Data, "host.log") }

// Draft returns the folder of what a person has typed in the desktop and not sent. A task's is named by its id.
func (p Profile) Draft(name string) string { return filepath.Join(p.Data, "drafts", name) }

func (p Profile) lockFile() string { return filepath.Join(p.Data, "host.lock") }

// canonical resolves as much of a path as exists.
func canonical(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		resolved, err = canonical(parent)
		return filepath.Join(resolved, filepath.Base(path)), err
	}
	return resolved, err
}
