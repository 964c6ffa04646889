// Package bundle knows the layout of the macOS app bundle, for those that run
// from it and for the command that builds it.
package bundle

import (
	"os"
	"path/filepath"
)

// The names in the bundle. One program is both executables.
const (
	ID                = "dev.taskhost.app"
	Executable        = "taskhost"
	ServiceID         = ID + ".driver"
	ServiceExecutable = "taskhost-service"
	// Service is the path of the service's own bundle within the app's.
	Service = "Contents/XPCServices/" + ServiceID + ".xpc"
)

// BridgeVariable names, in a client's environment, the program that is its
// bridge. It lets a host of any build serve a client from the bundle.
const BridgeVariable = "TASKHOST_BRIDGE"

// Bridge returns this program's path if it runs from the bundle, and otherwise "".
func Bridge() string {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil || filepath.Base(filepath.Dir(self)) != "MacOS" {
		return ""
	}
	if _, err := os.Stat(filepath.Join(self, "../../..", Service)); err != nil {
		return ""
	}
	return self
}
