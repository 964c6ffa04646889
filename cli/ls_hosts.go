package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"taskhost/cli/term"
	"taskhost/host/client"
	"taskhost/host/config"
	"taskhost/host/wire"
	"taskhost/projections"
)

// machineTasks is one machine's list of tasks, or why there is none.
type machineTasks struct {
	name  string
	tasks []projections.Summary
	err   error
}

// listAllHosts lists the tasks of this machine and of every configured one. Each
// machine's are printed as they arrive, so one that is down delays no other.
func (a *app) listAllHosts(ctx context.Context, limit uint) error {
	names, err := configuredMachines()
	if err != nil {
		return err
	}
	names = append(names, config.ThisMachine)
	lists := make(chan machineTasks)
	for _, name := range names {
		go func() { lists <- a.listMachine(ctx, name, limit) }()
	}
	var unreachable, unwritten error
	for range names {
		list := <-lists
		if list.err != nil {
			a.notef("%s: %s", term.Line(list.name), term.Line(list.err.Error()))
			unreachable = exitFailed
		} else if len(list.tasks) > 0 {
			unwritten = errors.Join(unwritten, a.printMachine(list))
		}
	}
	return cmp.Or(unwritten, unreachable)
}

func (a *app) listMachine(ctx context.Context, name string, limit uint) machineTasks {
	opts := a.clientOptions(wire.Observe)
	opts.Host, opts.Folder, opts.Prompts = name, "", false // Several logins cannot share the terminal.
	c, err := client.Connect(ctx, opts)
	if err != nil {
		return machineTasks{name: name, err: err}
	}
	defer c.Close()
	tasks, _, err := listTasks[projections.Summary](ctx, c, wire.ListRequest{WaitingFirst: true}, limit)
	return machineTasks{name, tasks, err}
}

func (a *app) printMachine(list machineTasks) error {
	type placed struct {
		Host string `json:"host"`
		projections.Summary
	}
	tasks, row := mapped(list.tasks, func(t projections.Summary) placed { return placed{list.name, t} }), a.taskRow()
	return printList(a, tasks, append([]string{"HOST"}, taskHeader...), "", func(t placed) []term.Cell {
		return append(term.Cells(t.Host), row(t.Summary)...)
	})
}

// configuredMachines names the other machines in the config.
func configuredMachines() ([]string, error) {
	p, err := profile()
	if err != nil {
		return nil, err
	}
	conf, err := config.Load(p.ConfigFile())
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(conf.Hosts)), nil
}
