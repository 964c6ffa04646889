// Package launch starts the process of an on-demand host.
package launch

import "os"

// Process is a host that has been started.
type Process struct {
	// Output is its standard output and error. The caller closes it.
	Output *os.File
	// Ended receives its exit status. The host may run on long after the caller has stopped listening.
	Ended <-chan string
}

// Start runs `program serve --on-demand`, where program is an absolute path.
// The host uses the profile in home, or the usual folders if home is empty.
//
// The host outlives its starter, so it inherits no folder, terminal or open
// file. Its environment holds only TASKHOST_LOG and the variables that locate
// the profile.
func Start(program, home string, getenv func(string) string) (*Process, error) {
	output, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	wait, err := detach([]string{program, "serve", "--on-demand"}, environment(home, getenv), theirs)
	if err != nil {
		output.Close()
		return nil, err
	}
	ended := make(chan string, 1)
	go func() { ended <- wait() }()
	return &Process{output, ended}, nil
}
