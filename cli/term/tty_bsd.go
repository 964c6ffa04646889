//go:build unix && !linux

package term

import "golang.org/x/sys/unix"

const inputWaiting = 0x4004667f // FIONREAD

const getTermios, setTermiosFlushing = unix.TIOCGETA, unix.TIOCSETAF
