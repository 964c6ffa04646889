// Package gitdir finds the git checkout that a folder lies in, without running git.
package gitdir

import (
	"os"
	"path/filepath"
)

// Climb lists a folder and those above it, up to the top of its checkout. It returns nil outside a checkout.
func Climb(folder string) (folders []string) {
	for below := ""; folder != below; folder, below = filepath.Dir(folder), folder {
		folders = append(folders, folder)
		if IsTop(folder) {
			return folders
		}
	}
	return nil
}

// Top returns the top of the checkout that a folder lies in, or "" if there is none.
func Top(folder string) string {
	folders := Climb(folder)
	if folders == nil {
		return ""
	}
	return folders[len(folders)-1]
}

// IsTop reports whether a folder is the top of a checkout.
func IsTop(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}
