package term

import "golang.org/x/sys/unix"

const inputWaiting = unix.TIOCINQ

const getTermios, setTermiosFlushing = unix.TCGETS, unix.TCSETSF
