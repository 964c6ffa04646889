package projections

import (
	"strings"
	"time"

	"taskhost/eventlog/event"
)

// Summary is a task's line in a list.
type Summary struct {
	Task     event.ID      `json:"task"`
	Title    string        `json:"title"`
	State    Activity      `json:"state"`
	Folder   string        `json:"folder"`
	Project  string        `json:"project"` // where Folder leads, or the checkout that a worktree was made from
	Parent   event.ID      `json:"parent,omitzero"`
	Origin   event.ID      `json:"origin,omitzero"`
	Created  time.Time     `json:"created"`
	Updated  time.Time     `json:"updated"`
	Engine   string        `json:"engine,omitempty"`
	Model    string        `json:"model,omitempty"`
	Messages int           `json:"messages"`
	Queued   int           `json:"queued,omitempty"`
	Held     int           `json:"held,omitempty"` // how many of Queued
	Outcome  event.Outcome `json:"outcome,omitempty"`
	// Worktree is the branch of the task's worktree, once that has been made.
	Worktree string `json:"worktree,omitempty"`
	// Work is what the task had to land when its last run ended.
	Work  event.Work        `json:"work,omitzero"`
	Check event.CheckResult `json:"check,omitempty"`
	// Asking is the start of the oldest question that waits for an answer.
	Asking     string   `json:"asking,omitempty"`
	Comparison event.ID `json:"comparison,omitzero"` // if the task is a lane of one
	Session    string   `json:"session,omitempty"`   // the latest external agent's own id for the task
	// Damage says why part of the task's log cannot be read. The log sets it, not the fold.
	Damage string `json:"damage,omitempty"`
}

// Summary returns the task's line in a list.
func (s *State) Summary() Summary {
	sum := Summary{
		Task: s.Task, Title: s.Title, State: s.Activity(), Folder: s.Folder, Project: s.Project(),
		Parent: s.Parent, Origin: s.Origin, Created: s.Created, Updated: s.Updated,
		Engine: s.Options.Engine, Model: s.Options.Model, Messages: s.Messages, Queued: len(s.Queue),
	}
	sum.Work, sum.Check = s.Work, s.Check
	if s.HasWorktree() {
		sum.Worktree = s.Worktree.Branch
	}
	if s.Real != "" {
		sum.Project = s.Real
	}
	if open := s.Questions(); len(open) > 0 {
		sum.Asking = titleOf(event.MessagePrompt, event.Text(strings.ReplaceAll(open[0].Text, "\n", " ")))
	}
	for _, m := range s.Queue {
		if m.Held {
			sum.Held++
		}
	}
	if s.Comparison != nil {
		sum.Comparison = s.Comparison.Comparison
	}
	for _, engine := range s.engines() {
		if agent := s.Session(engine); agent != nil {
			sum.Session = agent.Session
		}
	}
	if s.Last != nil {
		sum.Outcome = s.Last.End.Outcome
	}
	return sum
}

// Project returns the task's folder, or the checkout that its worktree was made from.
func (s *State) Project() string {
	if s.Worktree != nil {
		return s.Worktree.Repository
	}
	return s.Folder
}

const titleLength = 80

// titleOf names a task after the first line of its first message.
func titleOf(typ event.MessageType, blocks []event.Block) string {
	line, _, _ := strings.Cut(strings.TrimSpace(event.PlainText(blocks)), "\n")
	line = line[:min(len(line), 8*titleLength)]
	title := []rune(strings.Join(strings.Fields(strings.ToValidUTF8(line, "")), " "))
	if len(title) > titleLength {
		title = append(title[:titleLength-1], '…')
	}
	switch {
	case typ == event.MessageShell:
		return "!" + string(title)
	case len(title) == 0:
		return "Untitled"
	}
	return string(title)
}
