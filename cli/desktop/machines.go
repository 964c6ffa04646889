package desktop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wake"
	"taskhost/host/wire"
)

// The delays between tries to reach a machine for the first time. After that, its client reconnects by itself.
const firstMachineRetry, longestMachineRetry = 2 * time.Second, time.Minute

// machines are the desktop's links to the hosts of other machines.
type machines struct {
	byName map[string]*machine // not changed after Listen
	// byID holds the machine of each far task, and of each receipt. A nil one is this machine.
	byID sync.Map
}

type machine struct {
	*link
	name  string
	tried chan struct{} // closed after the first try to connect
}

// stay connects to a machine, and stays connected until ctx ends.
func (m *machine) stay(ctx context.Context) {
	defer m.close()
	err := m.reopen(ctx)
	close(m.tried)
	for delay := firstMachineRetry; err != nil; delay = min(2*delay, longestMachineRetry) {
		if wake.Sleep(ctx, delay) != nil {
			return
		}
		err = m.reopen(ctx)
	}
	<-ctx.Done()
}

// connected returns the machine's client. A request never waits for a link that
// is down, because it would hold one of the browser's few connections.
func (m *machine) connected() (*client.Client, error) {
	c, err := m.get()
	if c != nil {
		status, _ := c.Link()
		err = status.Err
	}
	if c == nil || err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", m.name, client.ErrLost), err)
	}
	return c, nil
}

// machineKey is the key of the machine that the page's view is about, in a request's context.
type machineKey struct{}

// clientFor returns the client of the host that a request is for. That is the
// host of the task or receipt that it names, or else the one that the page names.
func (d *Desktop) clientFor(ctx context.Context, params any) (*client.Client, error) {
	name, _ := ctx.Value(machineKey{}).(string)
	far := d.machines.byName[name]
	if name != "" && far == nil {
		return nil, wire.Errorf(wire.NotFound, "the config has no machine %q", name)
	}
	if task := idField(params, "Task"); !task.IsZero() {
		far = d.machineOf(ctx, task)
	}
	if lookup, ok := params.(wire.LookupRequest); ok {
		// The page may have moved on to another machine since it sent the request.
		if sentTo, ok := d.machines.byID.Load(lookup.Receipt); ok {
			far = sentTo.(*machine)
		}
	} else if receipt := idField(params, "Receipt"); !receipt.IsZero() && len(d.machines.byName) > 0 {
		d.machines.byID.Store(receipt, far)
	}
	if far == nil {
		return d.host.get()
	}
	return far.connected()
}

// idField returns the id in a request's field of this name, if it has one.
func idField(params any, name string) (id event.ID) {
	if field := reflect.ValueOf(params).FieldByName(name); field.IsValid() {
		id, _ = field.Interface().(event.ID)
	}
	return id
}

// linkFor returns the link to the host that has a task.
func (d *Desktop) linkFor(ctx context.Context, task event.ID) *link {
	if far := d.machineOf(ctx, task); far != nil {
		return far.link
	}
	return d.host
}

// machineOf returns the other machine that has a task, or nil.
func (d *Desktop) machineOf(ctx context.Context, task event.ID) *machine {
	if known, ok := d.machines.byID.Load(task); ok {
		return known.(*machine)
	}
	has := func(c *client.Client, err error) bool {
		if err == nil {
			_, err = client.Call(ctx, c, wire.Resolve, wire.ResolveRequest{Text: task.String()})
		}
		return err == nil
	}
	if len(d.machines.byName) == 0 || task.IsZero() || has(d.host.get()) {
		return nil
	}
	// No list has named it yet, as when a page opens on a far task. The first machine to find it ends the search.
	var asking sync.WaitGroup
	ctx, found := context.WithCancel(ctx)
	defer found()
	for _, far := range d.machines.byName {
		asking.Go(func() {
			select {
			case <-far.tried:
			case <-ctx.Done():
			}
			if has(far.connected()) {
				d.machines.byID.Store(task, far)
				found()
			}
		})
	}
	asking.Wait()
	known, _ := d.machines.byID.Load(task)
	far, _ := known.(*machine)
	return far
}

// farFrame is a change to another machine's link or to its list of tasks.
type farFrame struct {
	Machine string     `json:"machine"`
	Link    *linkView  `json:"link,omitempty"`
	List    *homeFrame `json:"list,omitempty"`
}

// followMachine sends a page a machine's link and tasks until ctx ends. Its
// frames carry no progress, so a machine that is down never makes the page wait.
func (d *Desktop) followMachine(ctx context.Context, far *machine, send sender) {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	watcher.Go(func() {
		for view := range far.views(ctx) {
			if _, err := far.get(); err != nil {
				view.Message = err.Error()
			}
			_ = send(homeFrame{Far: &farFrame{Machine: far.name, Link: &view}}) // If the socket has failed, ctx ends.
		}
	})
	_ = relayList(ctx, far.link, func(frame any) error { // The page hears of a failure through the link.
		c, _ := far.get()
		list := frame.(homeFrame)
		for _, task := range list.Tasks {
			d.machines.byID.Store(task.Task, far)
		}
		for _, task := range list.Removed {
			// The far host cannot remove a draft that is kept here.
			_ = os.RemoveAll(c.Profile().Draft(task.String()))
		}
		return send(homeFrame{Far: &farFrame{Machine: far.name, List: &list}})
	})
}
