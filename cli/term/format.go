package term

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"taskhost/eventlog/event"
)

// ShortID returns the end of an id, which is random and long enough to name a task.
func ShortID(id event.ID) string { return id.String()[18:] }

// Count returns "1 task" or "2 tasks".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Bytes returns a size such as "3.2 MB".
func Bytes(n int64) string { return scaled(n, " B", " kB", " MB", " GB", " TB") }

func scaled(n int64, units ...string) string {
	if n < 1000 {
		return fmt.Sprint(n) + units[0]
	}
	value := float64(n)
	for value >= 999.95 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	return fmt.Sprintf("%.1f%s", value, units[0])
}

// Ago says roughly how long before now t was.
func Ago(t time.Time) string {
	const day = 24 * time.Hour
	switch since := time.Since(t); {
	case since < time.Minute:
		return "now"
	case since < time.Hour:
		return fmt.Sprintf("%dm ago", since/time.Minute)
	case since < day:
		return fmt.Sprintf("%dh ago", since/time.Hour)
	case since < 30*day:
		return fmt.Sprintf("%dd ago", since/day)
	}
	return t.Local().Format(time.DateOnly)
}

// Path abbreviates the home folder in path.
func Path(path string) string {
	if home, err := os.UserHomeDir(); err == nil {
		if rest, ok := within(home, path); ok {
			return filepath.Join("~", rest)
		}
	}
	return path
}

func within(folder, path string) (rest string, ok bool) {
	rest, err := filepath.Rel(folder, path)
	return rest, err == nil && filepath.IsLocal(rest)
}
