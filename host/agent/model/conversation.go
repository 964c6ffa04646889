package model

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Turn is a [Message], or several neighbours of one role, in the shape that strict providers accept.
type Turn struct {
	Role   Role
	Parts  []Part // User and Result; never empty, and no text is blank
	Items  []Item // Assistant; has text or a call
	Call   string // Result
	Failed bool   // Result
}

// Rules are what a format asks of a conversation.
type Rules struct {
	Format   string
	PlainIDs bool // call ids hold only letters, digits, "_" and "-"
	Bound    bool // a carry holds only after the very conversation that it followed
}

// maxCallID is the longest id that every provider takes.
const maxCallID = 40

// Origin returns the origin of the reply to a request.
func (rules Rules) Origin(r *Request) Origin {
	if !rules.Bound {
		return Origin{Format: rules.Format, Model: r.Model}
	}
	return rules.arrange(r).origin
}

// Turns returns a request's conversation. A call gets a new id if its own is
// illegal or was used before, and arguments that are no JSON object are wrapped in one.
func (rules Rules) Turns(r *Request) []Turn { return rules.arrange(r).turns }

type conversation struct {
	Rules
	origin  Origin
	turns   []Turn
	used    map[string]bool
	renamed map[string]string // among the latest reply's calls
}

func (rules Rules) arrange(r *Request) *conversation {
	c := &conversation{
		Rules: rules, origin: Origin{Format: rules.Format, Model: r.Model},
		turns: make([]Turn, 0, len(r.Messages)), used: make(map[string]bool, len(r.Messages)/2), renamed: map[string]string{},
	}
	c.sum(r.System)
	for _, tool := range r.Tools {
		c.sum(tool.Name, tool.Description)
		if c.Bound {
			schema, _ := Marshal(tool.Schema) // a bad one fails the encoding itself
			c.sum(string(schema))
		}
	}
	for _, m := range r.Messages {
		switch m.Role {
		case Assistant:
			c.addReply(m)
		case Result:
			c.add(Turn{Role: Result, Parts: filled(m.Parts, "(no output)"), Call: cmp.Or(c.renamed[m.Call], m.Call), Failed: m.Failed})
		default:
			c.add(Turn{Role: User, Parts: filled(m.Parts, "(empty)")})
		}
		for _, p := range m.Parts {
			c.sum(string(m.Role), p.Text)
			c.sumBytes(p.Data)
		}
	}
	return c
}

func (c *conversation) addReply(m Message) {
	text, calls := JoinText(m.Parts), slices.Clone(m.Calls)
	if len(calls) == 0 && strings.TrimSpace(text) == "" {
		return
	}
	laid, kept := items(text, calls, m.Carry, c.origin)
	if kept {
		c.sum("carried")
	}
	clear(c.renamed)
	for i := range calls {
		c.legalize(&calls[i])
		c.sum(calls[i].ID, calls[i].Name, calls[i].Arguments)
	}
	c.add(Turn{Role: Assistant, Items: laid})
}

func (c *conversation) add(t Turn) {
	if n := len(c.turns); n > 0 && t.Role != Result && c.turns[n-1].Role == t.Role {
		last := &c.turns[n-1]
		last.Parts, last.Items = append(last.Parts, t.Parts...), append(last.Items, t.Items...)
	} else {
		t.Parts = slices.Clip(t.Parts)
		c.turns = append(c.turns, t)
	}
}

func (c *conversation) legalize(call *Call) {
	id := call.ID
	for n := len(c.used); id == "" || c.used[id] || len(id) > maxCallID || c.PlainIDs && plain(id) != id; n++ {
		id = fmt.Sprintf("call%05d", n)
	}
	if c.used[id] = true; id != call.ID {
		c.renamed[call.ID] = id
	}
	call.ID, call.Name = id, cmp.Or(plain(call.Name), "_")
	call.Name = call.Name[:min(len(call.Name), 64)]
	if v := jsontext.Value(call.Arguments); v.Kind() != '{' || !v.IsValid(tolerant) {
		quoted, _ := jsontext.AppendQuote(nil, call.Arguments) // invalid UTF-8 is replaced
		call.Arguments = `{"unreadable_arguments":` + string(quoted) + "}"
	}
}

// sum adds to the checksum of the conversation so far.
func (c *conversation) sum(texts ...string) {
	for i := 0; c.Bound && i < len(texts); i++ {
		c.sumBytes([]byte(texts[i]))
	}
}

func (c *conversation) sumBytes(data []byte) {
	if c.Bound {
		c.origin.Prefix = crc32.Update(c.origin.Prefix+1, crc32.IEEETable, data)
	}
}

func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}

// filled returns parts without blank text, or else the stand-in.
func filled(parts []Part, standIn string) []Part {
	blank := func(p Part) bool { return !p.IsImage() && strings.TrimSpace(p.Text) == "" }
	if slices.ContainsFunc(parts, blank) {
		parts = slices.DeleteFunc(slices.Clone(parts), blank)
	}
	if len(parts) == 0 {
		return []Part{{Text: standIn}}
	}
	return parts
}

// JoinText returns the text of parts as paragraphs, without the images.
func JoinText(parts []Part) string {
	texts := make([]string, 0, 4)
	for _, p := range parts {
		if !p.IsImage() {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}
