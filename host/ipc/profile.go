package ipc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
)

const homeVariable = "TASKHOST_HOME"

// Profile is where one host keeps its files. Both folders are absolute and
// free of symbolic links, so every spelling of a profile compares equal.
type Profile struct {
	Data   string
	Config string
}

// FindProfile returns $TASKHOST_HOME, or else the user's usual folders. It creates nothing.
func FindProfile(getenv func(string) string) (Profile, error) {
	data, config := getenv(homeVariable), getenv(homeVariable)
	if data == "" {
		data, config = usualFolders(runtime.GOOS, getenv)
	}
	if data == "" || config == "" {
		return Profile{}, errors.New("cannot find your home folder; set " + homeVariable + " to the folder that should hold your tasks")
	}
	var p Profile
	var err error
	p.Data, err = canonical(data)
	if p.Config = p.Data; err == nil && config != data {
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

func (p Profile) lockFile() string { return filepath.Join(p.Data, "host.lock") }

// locators are the variables that usualFolders reads.
var locators = []string{"HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "USERPROFILE", "LOCALAPPDATA", "APPDATA"}

func usualFolders(goos string, getenv func(string) string) (data, config string) {
	// The XDG specification says to ignore a relative path.
	under := func(variable, folder string) string {
		if base := getenv(variable); filepath.IsAbs(base) {
			return filepath.Join(base, folder, "taskhost")
		}
		return ""
	}
	switch goos {
	case "windows":
		return cmp.Or(under("LOCALAPPDATA", ""), under("USERPROFILE", "AppData/Local")),
			cmp.Or(under("APPDATA", ""), under("USERPROFILE", "AppData/Roaming"))
	case "darwin":
		// Apps started from the Dock do not see a shell's XDG variables, and must find the same host.
		support := under("HOME", "Library/Application Support")
		return support, support
	}
	return cmp.Or(under("XDG_DATA_HOME", ""), under("HOME", ".local/share")),
		cmp.Or(under("XDG_CONFIG_HOME", ""), under("HOME", ".config"))
}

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
