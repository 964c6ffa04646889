package transport

import (
	"os"
	"time"
)

// output is the pipe that an agent writes to.
type output struct{ file *os.File }

func (o *output) Read(p []byte) (int, error) { return o.file.Read(p) }

func (o *output) Close() error { return o.file.Close() }

func (o *output) pause(d time.Duration) { time.Sleep(d) }
