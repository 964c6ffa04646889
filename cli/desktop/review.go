package desktop

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/jsonfile"
	"taskhost/host/wire"
	"taskhost/projections"
)

// reviewFile lies in a task's draft folder, so it is deleted with the task.
const reviewFile = "review.json"

// review is what a person has noted about a task's changes and not yet sent.
type review struct {
	Comments []comment `json:"comments"` // oldest first
	// Seen holds, by path, the [changedFile.Version] that was marked as seen.
	Seen map[string]string `json:"seen"`
	// Sending is the receipt of a send whose outcome has not been recorded here.
	Sending event.ID `json:"sending,omitzero"`
}

// comment is a remark on some lines of a diff.
type comment struct {
	// ID is new with each edit. The newest comment's id is the receipt of the message
	// that sends them, so the same comments are sent once, from however many windows.
	ID   event.ID `json:"id"`
	File string   `json:"file"` // as the diff names it
	// First and Last number the lines in the new file, or in the old one if they were all Removed.
	First   int  `json:"first"`
	Last    int  `json:"last"`
	Removed bool `json:"removed,omitempty"`
	// Quote holds the lines, each behind its mark in the diff: "+", "-" or a space.
	Quote []string `json:"quote"`
	Text  string   `json:"text"`
}

// reviewChange alters a review. With only Task it just returns it.
type reviewChange struct {
	Task   event.ID `json:"task"`
	Remove event.ID `json:"remove,omitzero"`
	Add    *comment `json:"add,omitempty"`
	// Seen is merged into the review's. An empty version takes the mark off.
	Seen map[string]string `json:"seen,omitempty"`
}

func (d *Desktop) changeReview(ctx context.Context, c *client.Client, change reviewChange) (review, error) {
	if change.Add != nil && strings.TrimSpace(change.Add.Text) == "" {
		return review{}, wire.Errorf(wire.Invalid, "the comment is empty")
	}
	return d.updateReview(ctx, c, change.Task, func(r *review) {
		r.Comments = slices.DeleteFunc(r.Comments, func(c comment) bool { return c.ID == change.Remove })
		if change.Add != nil {
			change.Add.ID = event.NewID()
			r.Comments = append(r.Comments, *change.Add)
		}
		maps.Copy(r.Seen, change.Seen)
		maps.DeleteFunc(r.Seen, func(_, version string) bool { return version == "" })
	})
}

type reviewSend struct {
	Task    event.ID `json:"task"`
	Receipt event.ID `json:"receipt"` // the id of the newest comment to send
}

// sendReview sends the comments as one message, and then forgets them.
func (d *Desktop) sendReview(ctx context.Context, c *client.Client, request reviewSend) (wire.Admission, error) {
	var comments []comment
	_, err := d.updateReview(ctx, c, request.Task, func(r *review) {
		comments = r.Comments[:r.through(request.Receipt)]
		if len(comments) > 0 {
			r.Sending = request.Receipt
		}
	})
	if err != nil {
		return wire.Admission{}, err
	} else if len(comments) == 0 {
		return wire.Admission{}, wire.Errorf(wire.Conflict, "these comments were sent or changed in another window")
	}
	admission, err := client.Call(ctx, c, wire.Send, wire.SendRequest{Receipt: request.Receipt, Task: request.Task, Blocks: event.Text(reviewMessage(comments))})
	if err == nil {
		// If this fails, the next use of the review finds the receipt admitted.
		_, _ = d.updateReview(ctx, c, request.Task, func(r *review) { r.sent(request.Receipt) })
	}
	return admission, err
}

// through counts the comments up to and including the one with an id. It is 0 if there is none.
func (r *review) through(id event.ID) int {
	return 1 + slices.IndexFunc(r.Comments, func(c comment) bool { return c.ID == id })
}

func (r *review) sent(receipt event.ID) {
	r.Comments, r.Sending = r.Comments[r.through(receipt):], event.ID{}
}

// updateReview applies a change to the stored review, after dropping comments that turn out to have been sent.
func (d *Desktop) updateReview(ctx context.Context, c *client.Client, task event.ID, change func(*review)) (review, error) {
	path := filepath.Join(ownDrafts(c, task.String()), reviewFile)
	r, err := readReview(path)
	var found wire.LookupResult
	if err == nil && !r.Sending.IsZero() {
		found, err = client.Call(ctx, c, wire.Lookup, wire.LookupRequest{Receipt: r.Sending})
	}
	if err != nil {
		return r, err
	}
	d.drafting.Lock()
	defer d.drafting.Unlock()
	r, err = readReview(path)
	if err != nil {
		return r, err
	}
	before := review{slices.Clone(r.Comments), maps.Clone(r.Seen), r.Sending}
	if found.Admission != nil {
		r.sent(found.Admission.Receipt)
	}
	change(&r)
	if reflect.DeepEqual(r, before) {
		return r, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return r, err
	}
	return r, jsonfile.Save(path, r)
}

func readReview(path string) (r review, err error) {
	err = jsonfile.Load(path, &r, "remove it to begin a new review")
	if r.Seen == nil {
		r.Seen = map[string]string{}
	}
	return r, err
}

// reviewMessage words comments for an engine, in the order of the files and their lines.
func reviewMessage(comments []comment) string {
	comments = slices.Clone(comments)
	slices.SortStableFunc(comments, func(a, b comment) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.First, b.First)) })
	var out strings.Builder
	out.WriteString("Please address these comments on your changes.\n")
	for _, c := range comments {
		place := fmt.Sprintf("%s:%d", c.File, c.First)
		if c.Last > c.First {
			place += fmt.Sprint("-", c.Last)
		}
		if c.Removed {
			place += " (removed lines, numbered as before the change)"
		}
		quote := projections.Fenced("diff", strings.Join(c.Quote, "\n"))
		fmt.Fprintf(&out, "\n%s\n%s\n%s\n", place, quote, strings.TrimSpace(c.Text))
	}
	return strings.TrimSuffix(out.String(), "\n")
}
