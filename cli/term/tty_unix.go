//go:build unix

package term

import "os"

func enableSequences(*os.File) bool { return true }
