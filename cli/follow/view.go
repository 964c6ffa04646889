// Package follow shows a task live on a terminal and takes the person's input.
//
// There are three modes: one message's run ([View.Message]), a whole task
// ([View.Watch], and [View.Answer] for one of its questions), and a
// conversation ([View.Converse]). Each is a type that embeds a display, which
// holds what they share: the screen, the subscription and the questions.
//
// One goroutine owns a display and does all the drawing. Updates, keys and the
// results of requests reach it over channels, so a slow request never freezes
// the keyboard. Requests are made one at a time, in the order of the keys.
package follow

import (
	"errors"
	"os"

	"taskhost/host/client"
	"taskhost/host/wire"
)

// ErrInterrupt is the cause with which a context's end counts as Ctrl-C. Any other end only detaches.
var ErrInterrupt = errors.New("interrupt")

// View says where a task is shown. Call only one of its methods, once.
type View struct {
	Client                *client.Client
	Stdin, Stdout, Stderr *os.File
	JSON                  bool   // print events instead of text
	Final                 bool   // of a message's run, print only the last reply
	Program               string // how a person runs another command on the same host
	Notices               <-chan wire.Notice

	// Interrupted says afterwards that the person pressed Ctrl-C.
	Interrupted bool
}
