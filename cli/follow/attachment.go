package follow

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

// Attachment reads a file as a block of a message: an image, a text, or other bytes.
func Attachment(path string) (event.Block, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return event.Block{}, err
	}
	f, err := os.Open(path)
	if err != nil {
		return event.Block{}, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, wire.MaxMessageBytes+1))
	switch {
	case err != nil:
		return event.Block{}, err
	case len(data) > wire.MaxMessageBytes:
		return event.Block{}, fmt.Errorf("%s is larger than a message may be (%s)", path, term.Bytes(wire.MaxMessageBytes))
	case len(data) == 0:
		return event.Block{}, fmt.Errorf("%s is empty", path)
	}
	return wire.Attachment(absolute, data), nil
}
