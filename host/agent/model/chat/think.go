package chat

import (
	"strings"
	"unicode"

	"taskhost/host/agent/model"
)

const thinkOpen, thinkClose = "<think>", "</think>"

// thinkTags turns a <think> block at the start of an answer into thoughts. Local servers leave
// it in the content when they have no parser for the model. A tag anywhere else is ordinary text.
type thinkTags struct {
	state thinkState
	held  string // the end of the content so far, if it may be the start of a tag
}

type thinkState int

const (
	beforeAnswer thinkState = iota
	insideThought
	afterThought // The blank lines that follow the block are dropped.
	insideAnswer
)

// maxLeadingSpace bounds how much blank content is held back in case a block follows it.
const maxLeadingSpace = 64

func (t *thinkTags) write(b *model.Builder, text string) {
	if t.state == insideAnswer {
		b.Say(text)
		return
	}
	text, t.held = t.held+text, ""
	trimmed := strings.TrimLeftFunc(text, unicode.IsSpace)
	switch {
	case t.state == insideThought:
		t.think(b, text)
	case t.state == afterThought && trimmed == "":
	case t.state == afterThought:
		t.state = insideAnswer
		b.Say(trimmed)
	case strings.HasPrefix(trimmed, thinkOpen):
		t.state = insideThought
		t.think(b, trimmed[len(thinkOpen):])
	case strings.HasPrefix(thinkOpen, trimmed) && len(text) < maxLeadingSpace:
		t.held = text
	default:
		t.state = insideAnswer
		b.Say(text)
	}
}

func (t *thinkTags) think(b *model.Builder, text string) {
	thought, answer, closed := strings.Cut(text, thinkClose)
	if at := strings.LastIndexByte(text, '<'); !closed && at >= 0 && strings.HasPrefix(thinkClose, text[at:]) {
		thought, t.held = text[:at], text[at:]
	}
	b.Think(thought)
	if closed {
		t.state = afterThought
		t.write(b, answer)
	}
}

// flush passes on what was held back, at the end of the reply.
func (t *thinkTags) flush(b *model.Builder) {
	if t.state == insideThought {
		b.Think(t.held)
	} else {
		b.Say(t.held)
	}
	t.held = ""
}
