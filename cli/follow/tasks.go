package follow

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// listedTasks is how many tasks the conversation starts with. /search reaches the rest.
const listedTasks = 500

// watchTasks keeps c.tasks up to date. It runs beside the display's goroutine.
// If it fails, the list only goes stale, and the conversation has its own error to show.
func (c *conversation) watchTasks() {
	sub, err := c.Client.Watch(c.ctx)
	if err != nil {
		return
	}
	defer sub.Close()
	for {
		step, err := sub.Advance(c.ctx)
		if err != nil {
			return
		}
		if step.Reset {
			list, _ := client.Call(c.ctx, c.Client, wire.List, wire.ListRequest{WaitingFirst: true, Limit: listedTasks})
			step.Tasks = append(list.Tasks, step.Tasks...)
		}
		c.post(func() { c.tasksChanged(step.Update) })
	}
}

func (c *conversation) tasksChanged(u wire.Update) {
	if u.Reset {
		clear(c.tasks)
	}
	for _, t := range u.Tasks {
		if !t.Parent.IsZero() || t.Messages == 0 { // A delegate's questions are asked in its parent too.
			continue
		}
		if !u.Reset && t.Task != c.state.Task && t.State == projections.Waiting && c.tasks[t.Task].State != projections.Waiting {
			c.screen.Bell()
		}
		c.tasks[t.Task] = t
	}
	for _, task := range u.Removed {
		delete(c.tasks, task)
	}
	if c.pickingTask {
		c.picker.Offer(c.taskItems())
	}
}

// waitingElsewhere says which other tasks need the person, if any do.
func (c *conversation) waitingElsewhere() string {
	var titles []string
	for _, t := range c.tasks {
		if t.State == projections.Waiting && t.Task != c.state.Task {
			titles = append(titles, t.Title)
		}
	}
	switch len(titles) {
	case 0:
		return ""
	case 1:
		return "Another task needs you · ctrl+t · " + term.Line(titles[0])
	}
	return strconv.Itoa(len(titles)) + " other tasks need you · ctrl+t"
}

// taskItems lists the other tasks: those that wait first, and then the most recently active.
func (c *conversation) taskItems() (items []term.Item) {
	rank := func(t projections.Summary) int { return map[bool]int{false: 1}[t.State == projections.Waiting] }
	for _, t := range slices.SortedFunc(maps.Values(c.tasks), func(a, b projections.Summary) int {
		return cmp.Or(rank(a)-rank(b), b.Updated.Compare(a.Updated), slices.Compare(a.Task[:], b.Task[:]))
	}) {
		if t.Task != c.state.Task {
			folder := term.TruncateLeft(term.Line(term.Path(t.Project)), 16)
			items = append(items, term.Item{Value: t.Task.String(), Also: t.Task.String() + " " + t.Project, Cells: []term.Cell{
				term.Standing(c.screen.Style, t), {Text: term.Ago(t.Updated), Paint: c.screen.Dim}, {Text: folder, Paint: c.screen.Dim}, {Text: term.Subject(t)},
			}})
		}
	}
	return items
}

func (c *conversation) pickTask(string) {
	c.pick("Tasks", "opens it", c.taskItems(), c.open)
	c.pickingTask = true
}

// open switches to the task whose id is the first word of text.
func (c *conversation) open(text string) {
	id, _, _ := strings.Cut(text, " ")
	if task, err := event.ParseID(id); err == nil && task != c.state.Task {
		c.inTurn(func() { c.switchTo(task) })
	}
}

// switchTo shows another task. With the zero id it prepares for a new one. What is typed stays.
func (c *conversation) switchTo(task event.ID) {
	c.closeDialog()
	c.transcript.Close()
	if !c.state.Task.IsZero() {
		c.sayf("Left task %s.", c.id())
	}
	c.unsubscribe()
	c.state, c.updates, c.live, c.starting, c.chosen = projections.State{}, nil, false, event.ID{}, event.Options{}
	c.transcript.Forget()
	if !task.IsZero() {
		c.watch(Watching{Task: task})
		c.change(wire.ChangeRequest{}) // which loads its settings
	}
}

func (c *conversation) startAnew(string) {
	options, project := c.state.Options, c.state.Project()
	c.switchTo(event.ID{})
	c.chosen, c.next.Folder = options, project
}

func (c *conversation) fork(string) {
	admit(c.display, wire.Fork, wire.ForkRequest{Task: c.state.Task}, func(forked wire.Admission) {
		c.sayf("Forked. The fork works in the same folder, and the original stays as it is.")
		c.switchTo(forked.Task)
	})
}

// search lists the rows of any task that hold some words, and opens the task of the one that is picked.
func (c *conversation) search(words string) {
	if words == "" {
		c.complain(errors.New("say what to look for: /search WORDS"))
		return
	}
	call(c.display, wire.Search, wire.SearchRequest{Text: words, Limit: 100}, func(found wire.SearchResult) {
		if len(found.Hits) == 0 {
			c.sayf("Nothing found.")
			return
		}
		var items []term.Item
		for i, hit := range found.Hits {
			var snippet strings.Builder
			for _, span := range hit.Snippet {
				snippet.WriteString(span.Text)
			}
			items = append(items, term.Item{Value: hit.Task.String() + " " + strconv.Itoa(i), Also: hit.Title, Cells: []term.Cell{
				{Text: term.Truncate(term.Line(hit.Title), 24), Paint: c.screen.Dim}, {Text: snippet.String()},
			}})
		}
		c.pick("Found: "+words, "opens its task", items, c.open)
	})
}
