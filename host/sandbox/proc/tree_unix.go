//go:build unix

package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"

	"taskhost/eventlog/json"
)

// order is what a supervisor is to run. It travels by pipe, so that the
// command's environment cannot configure the supervisor's runtime and a
// "pkill -f" aimed at the command does not hit the supervisor too.
type order struct {
	Path      string
	Args, Env []string
}

// launch is a supervisor's first report. Its second is an [ending].
type launch struct {
	PID   int
	Error string
}

var hooked atomic.Bool

// Main must be the first call of main, and of TestMain in tests that start
// processes. In a supervisor it never returns.
func Main() {
	if len(os.Args) == 1 && os.Args[0] == supervisorName {
		supervise()
		syscall.Exit(0) // os.Exit would linger for a second under the race detector
	}
	hooked.Store(true)
}

// tree is our side of a supervisor. Closing orders, or dying, ends the tree.
type tree struct {
	pid             int
	supervisor      *exec.Cmd
	orders, reports *os.File
	decoder         *json.Decoder
}

func startTree(cmd *exec.Cmd, path string, c Command) (*tree, error) {
	if !hooked.Load() {
		return nil, errors.New("main or TestMain did not call proc.Main")
	}
	self, err := selfPath()
	if err != nil {
		return nil, err
	}
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	reports, theirReports, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, theirOrders.Close(), orders.Close())
	}
	cmd.Path, cmd.Args, cmd.Env = self, []string{supervisorName}, []string{"GOMAXPROCS=1"}
	cmd.ExtraFiles = []*os.File{theirOrders, theirReports}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	_, _ = theirOrders.Close(), theirReports.Close()

	t := &tree{supervisor: cmd, orders: orders, reports: reports, decoder: json.NewDecoder(reports)}
	if err == nil {
		err = t.launch(order{path, c.Args, c.Env})
	}
	if err != nil {
		t.end()
		t.waitAll()
		return nil, err
	}
	return t, nil
}

func (t *tree) launch(o order) error {
	var l launch
	if err := errors.Join(json.NewEncoder(t.orders).Encode(o), t.decoder.Decode(&l)); err != nil {
		return fmt.Errorf("its supervisor failed: %w", err)
	}
	t.pid = l.PID
	if l.Error != "" {
		return errors.New(l.Error)
	}
	return nil
}

func (t *tree) waitCommand() ending {
	var e ending
	if t.decoder.Decode(&e) != nil {
		return ending{Exit: Exit{-1, "SIGKILL"}} // nothing else silences a supervisor
	}
	return e
}

func (t *tree) waitAll() { _, _ = t.supervisor.Wait(), t.reports.Close() }

func (t *tree) end() { _ = t.orders.Close() }
