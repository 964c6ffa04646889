//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
)

// These time the real program on a pseudo-terminal, from a key to the screen that it leads to:
//
//	go test ./cli -run '^$' -bench . -benchtime 20x

// timed reports the median time of step, and the time of its first run. Reset is not timed.
func timed(b *testing.B, step, reset func()) {
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		step()
		times = append(times, time.Since(start))
		reset()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[0].Seconds()*1000, "first-ms")
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
}

func openIn(b *testing.B, p *rig.Profile, folder string) *terminal {
	cmd := p.Command()
	cmd.Dir = folder
	term := startOnTerminal(b, cmd)
	term.pause = 200 * time.Microsecond
	term.see(ready)
	return term
}

// BenchmarkFileList times the list that "@" opens, in the Go source tree and beside an ignored node_modules.
func BenchmarkFileList(b *testing.B) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	check(b, err)
	source := filepath.Join(strings.TrimSpace(string(root)), "src")
	find := func(b *testing.B, folder, want string) {
		term := openIn(b, rig.New(b, scripted.Start(b).Env()...), folder)
		timed(b, func() {
			term.paste("@tlshandshakeclient")
			term.see(want)
		}, func() {
			term.press(ctrlC)
			term.see(ready)
		})
	}
	b.Run("crypto", func(b *testing.B) { find(b, filepath.Join(source, "crypto"), "tls/handshake_client.go") })
	b.Run("go-source", func(b *testing.B) { find(b, source, "crypto/tls/handshake_client.go") })
	b.Run("node_modules", func(b *testing.B) {
		modules := filepath.Join(os.Getenv("TASKHOST_RIGS"), "peers", "node_modules")
		if _, err := os.Stat(modules); err != nil {
			b.Skip("set TASKHOST_RIGS to the folder in which make bench installed the peers")
		}
		project := b.TempDir()
		// Only the names matter, so the files are copied empty.
		check(b, exec.Command("cp", "-r", "--attributes-only", "--no-preserve=mode", filepath.Join(source, "crypto"), modules, project).Run())
		check(b, os.WriteFile(filepath.Join(project, ".gitignore"), []byte("node_modules\n"), 0o600))
		check(b, exec.Command("git", "init", "-q", project).Run())
		find(b, project, "crypto/tls/handshake_client.go")
	})
}

// BenchmarkLiveTasks times the list of tasks and `ls`, while each task streams 20 deltas a second.
func BenchmarkLiveTasks(b *testing.B) {
	for _, n := range []int{10, 100} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			p := rig.New(b, scripted.Start(b).Env()...)
			for i := range n {
				p.Must("run", "--detach", "--title", fmt.Sprint("Job ", i), `script:[[{"text":"abcd ","repeat":20000,"pause_ms":50}]]`)
			}
			b.Run("ctrl+t", func(b *testing.B) {
				term := openIn(b, p, p.Path("."))
				timed(b, func() {
					term.press(ctrlT)
					term.see("running", "Job ")
				}, func() {
					term.press(ctrlC)
					term.see(ready)
				})
			})
			b.Run("ls", func(b *testing.B) {
				timed(b, func() {
					if got := strings.Count(p.Must("ls"), "running"); got != n {
						b.Fatalf("%d tasks are running, want %d", got, n)
					}
				}, func() {})
			})
		})
	}
}
