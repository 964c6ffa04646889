package projections

import (
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"
)

// minPassage is how short a transcript cuts its passages before it leaves some out.
const minPassage = 400

// Transcript returns the context up to a revision as plain text of at most
// limit bytes, for a summary or for another agent. If it is too long, the
// longest passages lose their middles, and then the oldest but the first go.
func (c *Context) Transcript(through int64, limit int) string {
	var passages []string
	v := c.newView()
	v.extend(c.through(through))
	for _, e := range v.entries {
		if e.Text != "" {
			passages = append(passages, "Assistant: "+e.Text)
		}
		for _, call := range e.Calls {
			passages = append(passages, "Tool call: "+call.Name+" "+call.Input, "Tool result: "+call.Output)
		}
		for _, p := range e.Pieces {
			if p.IsImage() {
				p.Text = "[An image.]"
			}
			passages = append(passages, "User: "+p.Text)
		}
	}
	const gap, omission = "\n\n", "[Part of the conversation is left out here.]"
	size := func(each int) (total int) {
		for _, p := range passages {
			total += min(len(p), each) + len(gap)
		}
		return total
	}
	each := max(minPassage, sort.Search(limit+1, func(each int) bool { return size(each) > limit })-1)
	if over := size(each) - limit; over > 0 && len(passages) > 2 {
		n := 1
		for over += len(omission + gap); over > 0 && n < len(passages)-1; n++ {
			over -= min(len(passages[n]), each) + len(gap)
		}
		passages = append([]string{passages[0], omission}, passages[n:]...)
	}
	for i, p := range passages {
		passages[i] = Clip(p, each)
	}
	return Clip(strings.Join(passages, gap), limit)
}

// Clip shortens text to at most limit bytes by taking out its middle.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	mark := fmt.Sprintf("\n[... cut from %d bytes ...]\n", len(text))
	if len(mark) > limit {
		return ""
	}
	head := (limit - len(mark)) / 2
	tail := len(text) - head
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + mark + text[tail:]
}
