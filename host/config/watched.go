package config

import (
	"io/fs"
	"os"
	"sync"

	"taskhost/host/safefile"
)

// Watched is a config file that is read again whenever it has changed.
type Watched struct {
	Path string

	mu     sync.Mutex
	loaded *Config
	from   fs.FileInfo // nil if there was no file
}

// Current returns the config as it is now. The result must not be changed.
func (w *Watched) Current() (*Config, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	info, _ := os.Stat(w.Path) // Load reports any error that matters
	if w.loaded != nil && safefile.Unchanged(w.from, info) {
		return w.loaded, nil
	}
	var err error
	w.from = info
	w.loaded, err = Load(w.Path)
	return w.loaded, err
}
