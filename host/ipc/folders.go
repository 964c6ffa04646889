package ipc

import "slices"

const (
	// homeVariable names a profile's one folder.
	homeVariable = "TASKHOST_HOME"
	// socketName is the host's socket in the data folder, on Unix.
	socketName = "host.sock"
)

// locators are the other variables that profileFolders reads.
var locators = []string{"HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "USERPROFILE", "LOCALAPPDATA", "APPDATA"}

// diagnostics are the variables that tell a host what to report.
var diagnostics = []string{"TASKHOST_LOG"}

// profileFolders returns the folders that the environment gives a profile. The paths
// are not cleaned, and are empty if the environment names no home folder.
func profileFolders(goos string, getenv func(string) string) (data, config string) {
	if home := getenv(homeVariable); home != "" {
		return home, home
	}
	// The XDG specification says to ignore a relative path.
	under := func(variable, folder, otherwise string) string {
		if base := getenv(variable); rooted(base) {
			return base + folder + "/taskhost"
		}
		return otherwise
	}
	switch goos {
	case "windows":
		return under("LOCALAPPDATA", "", under("USERPROFILE", "/AppData/Local", "")),
			under("APPDATA", "", under("USERPROFILE", "/AppData/Roaming", ""))
	case "darwin":
		// Apps started from the Dock do not see a shell's XDG variables, and must find the same host.
		support := under("HOME", "/Library/Application Support", "")
		return support, support
	}
	return under("XDG_DATA_HOME", "", under("HOME", "/.local/share", "")),
		under("XDG_CONFIG_HOME", "", under("HOME", "/.config", ""))
}

// environment returns the whole environment of a new host.
func environment(home string, getenv func(string) string) []string {
	env := []string{}
	if home != "" {
		env = append(env, homeVariable+"="+home)
	}
	for _, name := range slices.Concat(locators, diagnostics) {
		if value := getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}
