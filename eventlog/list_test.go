package eventlog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
)

func TestListPagesWithWaitingTasksFirst(t *testing.T) {
	f := newFixture(t)
	var recent []event.ID
	for i := range 7 {
		recent = slices.Insert(recent, 0, f.turn(fmt.Sprint(i)))
	}
	for _, id := range []event.ID{recent[2], recent[5], recent[6]} {
		task := must(f.Task(id))
		must(task.Append(Entry{Data: &event.QuestionAsked{}}))
		task.Release()
	}
	for waitingFirst, order := range map[bool][]int{false: {0, 1, 2, 3, 4, 5, 6}, true: {2, 5, 6, 0, 1, 3, 4}} {
		var got []int
		for filter := (Filter{Account: "me", WaitingFirst: waitingFirst, Limit: 2}); ; {
			page, next, err := f.List(filter)
			ok(t, err)
			for _, s := range page {
				got = append(got, slices.Index(recent, s.Task))
			}
			filter.After = next
			if next == "" {
				break
			}
		}
		logs.Same(t, "order", got, order)
	}
	if _, _, err := f.List(Filter{After: "1.2"}); !errors.Is(err, ErrBadPage) {
		t.Errorf("a bad cursor gave %v", err)
	}
	id := recent[0].String()
	if got, err := f.Resolve("me", strings.ToLower(id[18:])); got != recent[0] || err != nil {
		t.Errorf("a suffix gave %s, %v", got, err)
	}
	for _, c := range []struct {
		account, text string
		want          error
	}{{"me", id[:2], ErrAmbiguous}, {"me", "%", ErrNotFound}, {"me", "", ErrNotFound}, {"you", id, ErrNotFound}} {
		if _, err := f.Resolve(c.account, c.text); !errors.Is(err, c.want) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
