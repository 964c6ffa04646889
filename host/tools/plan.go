package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"taskhost/eventlog/event"
)

const maxPlan = 200

type planArgs struct {
	Entries []event.PlanEntry `json:"entries"`
}

func (b *Box) plan(args planArgs) (Action, error) {
	if args.Entries == nil {
		return Action{}, required("entries")
	} else if len(args.Entries) > maxPlan {
		return Action{}, fmt.Errorf("a plan can have at most %d entries", maxPlan)
	}
	done := 0
	for i, entry := range args.Entries {
		status := cmp.Or(entry.Status, "pending")
		if entry.Text == "" || !slices.Contains([]string{"pending", "in_progress", "completed"}, status) {
			return Action{}, fmt.Errorf("entry %d needs a text, and a status of pending, in_progress or completed", i+1)
		}
		args.Entries[i] = event.PlanEntry{Text: entry.Text, Status: status}
		if status == "completed" {
			done++
		}
	}
	return Action{
		ToolDetail: event.ToolDetail{Title: "Update the plan", Category: "think"},
		Run: func(context.Context, string) (Result, error) {
			report := fmt.Sprintf("%d of %d steps are completed.", done, len(args.Entries))
			return Result{Output: report}, b.task.Emit(&event.PlanUpdated{Entries: args.Entries})
		},
	}, nil
}
