package tools

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/sandbox"
	"taskhost/host/secret"
)

// BenchmarkSearch times whole calls of grep and glob on Go's own source, beside
// ripgrep if that is installed. Each has fewer results than the limit, so both read everything.
func BenchmarkSearch(b *testing.B) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Skip(err)
	}
	r := newRig(b, event.ModeReadOnly)
	r.state.Folder = filepath.Join(strings.TrimSpace(string(root)), "src")
	for _, c := range []struct{ name, tool, pattern string }{
		{"literal", "grep", "ErrUnexpectedEOF"},
		{"either-case", "grep", "(?i)deadline exceeded"},
		{"alternatives", "grep", "SIGWINCH|ENOTDIR|MaxBytesReader"},
		{"regexp", "grep", `^func \(\w+ \*?\w+\) Close\(\)`},
		{"no-literal", "grep", `\b[A-Z]{12}[0-9]{2}\b`},
		{"glob", "glob", "*_test.go"},
	} {
		var ours int
		b.Run(c.name+"/taskhost", func(b *testing.B) {
			for b.Loop() {
				r.events = nil
				ours = 1 + strings.Count(r.must(c.tool, args{"pattern": c.pattern, "limit": maxFound}), "\n")
			}
			b.ReportMetric(float64(ours), "lines")
		})
		b.Run(c.name+"/ripgrep", func(b *testing.B) {
			if _, err := exec.LookPath("rg"); err != nil {
				b.Skip(err)
			}
			flags := []string{"--no-config", "--hidden", "--no-require-git", "--line-number", "--regexp"}
			if c.tool == "glob" {
				flags = append(flags[:3], "--files", "--glob")
			}
			var out []byte
			for b.Loop() {
				out, err = exec.Command("rg", append(flags, c.pattern, r.state.Folder)...).Output()
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(strings.Count(string(out), "\n")), "lines")
		})
	}
}

func BenchmarkOutput(b *testing.B) {
	chunk := []byte(strings.Repeat("y\n", 16<<10))
	out := NewOutput(secret.Mask{}.With(key), bashBounds, func(string) {})
	b.SetBytes(int64(len(chunk)))
	b.ReportAllocs()
	for b.Loop() {
		_, _ = out.Write(chunk)
	}
}

// BenchmarkFirstCommand times a new task's first sandboxed command in Go's own source, with and without the warm-up before it.
func BenchmarkFirstCommand(b *testing.B) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil || sandbox.Probe().Level < sandbox.Full {
		b.Skip("it needs Go's source and a full sandbox")
	}
	for _, name := range []string{"cold", "warm"} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, event.ModeEdit)
			r.state.Folder = filepath.Join(strings.TrimSpace(string(root)), "src")
			for b.Loop() {
				b.StopTimer()
				r.box.Close()
				r.restart()
				if name == "warm" {
					r.box.warmUp()
				}
				b.StartTimer()
				r.must("bash", args{"command": "true"})
			}
		})
	}
}
