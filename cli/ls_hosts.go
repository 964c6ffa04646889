package cli

import (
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
	header := append([]string{"HOST"}, taskHeader...)
	var unreachable, unwritten error
	for range names {
		list := <-lists
		if list.err != nil {
			a.notef("%s: %s", term.Line(list.name), term.Line(list.err.Error()))
			unreachable = exitFailed
			continue
		}
		unwritten = errors.Join(unwritten, a.printMachine(list, header))
	}
	if unwritten != nil {
		return unwritten
	}
	return unreachable
}

func (a *app) listMachine(ctx context.Context, name string, limit uint) machineTasks {
	list := machineTasks{name: name}
	opts := a.clientOptions(wire.Observe)
	opts.Host, opts.Folder, opts.Prompts = name, "", false // Several logins cannot share the terminal.
	c, err := client.Connect(ctx, opts)
	if err != nil {
		list.err = err
		return list
	}
	defer c.Close()
	_, list.err = eachTask(ctx, c, wire.ListRequest{WaitingFirst: true}, limit, func(t projections.Summary) error {
		list.tasks = append(list.tasks, t)
		return nil
	})
	return list
}

func (a *app) printMachine(list machineTasks, header []string) error {
	var rows [][]term.Cell
	row := a.taskRow()
	for _, t := range list.tasks {
		if !a.json {
			rows = append(rows, append(term.Cells(list.name), row(t)...))
		} else if err := a.printJSON(struct {
			Host string `json:"host"`
			projections.Summary
		}{list.name, t}); err != nil {
			return err
		}
	}
	if len(rows) == 0 {
		return nil
	}
	return term.Table(a.stdout, header, rows)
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
