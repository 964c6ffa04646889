package projections

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// minPassage is how short a transcript cuts its passages before it leaves some out.
const minPassage = 400

// Transcript returns the context up to a revision as plain text of at most
// limit bytes, for a summary.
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
	return fit(passages, limit)
}

// maxHandedImages is how many images a hand-over carries: the newest ones.
const maxHandedImages = 8

// HandOver words the rows that an external agent has not seen as plain text of
// at most limit bytes. The text refers to the images by number, from 1.
func (c *Context) HandOver(unseen func(Row) bool, limit int, takesImages bool) (text string, images []Piece) {
	part := Context{State: c.State}
	if unseen(c.summary) {
		part.summary = c.summary
	}
	v := part.newView()
	v.extend(slices.DeleteFunc(slices.Clone(c.items), func(it item) bool { return !unseen(it.Row) }))

	tooOld := -maxHandedImages
	for _, e := range v.entries {
		tooOld += len(e.Images())
	}
	word := func(p Piece) string {
		if !p.IsImage() {
			return p.Text
		}
		tooOld--
		if tooOld >= 0 || !takesImages {
			return "[An image, which is not attached.]"
		}
		images = append(images, p)
		return fmt.Sprintf("[Image %d, attached after the transcript.]", len(images))
	}
	var passages []string
	for _, e := range v.entries {
		if e.Text != "" {
			passages = append(passages, "Assistant: "+e.Text)
		}
		for _, call := range e.Calls {
			passages = append(passages, "Tool call: "+call.Name+" "+call.Input)
			for _, p := range call.Result() {
				passages = append(passages, "Tool result: "+word(p))
			}
		}
		for _, p := range e.Pieces {
			speaker := "" // A note says what it is.
			if p.sent {
				speaker = "User: "
			}
			passages = append(passages, speaker+word(p))
		}
	}
	return fit(passages, limit), images
}

// fit joins passages in at most limit bytes. If they are too long, the longest lose their
// middles. If that is not enough, the oldest are left out, except for the very first.
func fit(passages []string, limit int) string {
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
