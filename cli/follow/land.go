package follow

import (
	"errors"
	"strings"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// land shows the work in the task's worktree, and offers the ways to finish it.
func (c *conversation) land(argument string) {
	task := c.state.Task
	if argument == "undo" {
		admit(c.display, wire.Restore, wire.RestoreRequest{Task: task}, nil)
		return
	}
	options := event.LandOptions{Branch: argument}
	call(c.display, wire.PreviewLanding, wire.PreviewRequest{Task: task, LandOptions: options}, func(landing wire.Landing) {
		var lines []string
		for _, file := range landing.Files {
			lines = append(lines, file.Name+"  "+describe(file))
		}
		for _, name := range landing.LeftBehind {
			lines = append(lines, name+"  ignored, and not kept")
		}
		c.sayf("%s", strings.Join(lines, "\n"))
		if landing.Check == event.CheckFailed {
			c.transcript.Say(c.screen.Yellow, "The task's check failed.")
		}
		if landing.Problem != "" {
			c.complain(errors.New(landing.Problem))
			return
		}
		c.offerLanding(wire.LandRequest{Task: task, LandOptions: options, Version: landing.Version}, landing)
	})
}

func (c *conversation) offerLanding(req wire.LandRequest, landing wire.Landing) {
	title := "Land " + projections.DescribeWork(landing.Work) + " in " + term.Path(landing.Checkout) + ", and remove the worktree?"
	items := []term.Item{choice("merge", "Yes, as uncommitted changes"), choice("commit", "Yes, as one commit")}
	switch {
	case len(landing.Conflicts) > 0:
		title = "The work conflicts with the checkout in " + strings.Join(landing.Conflicts, ", ")
		items = []term.Item{choice("resolve", "Have the agent settle that in the worktree")}
	case req.Branch != "":
		items = []term.Item{choice("merge", "Yes, on the new branch "+req.Branch)}
	}
	c.pick(title, "chooses", append(items, choice("no", "Not now")), func(value string) {
		req.Receipt, req.Commit, req.Resolve = event.NewID(), value == "commit", value == "resolve"
		if value != "no" {
			c.mine[req.Receipt] = true
			admit(c.display, wire.Land, req, nil)
		}
	})
}
