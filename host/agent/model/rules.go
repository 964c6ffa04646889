package model

import (
	"hash/crc32"

	"taskhost/projections"
)

// Rules are what a format asks of the conversation in a request.
type Rules struct {
	Format string
	Bound  bool // a carry holds only after the very conversation that it followed
	Marks  int  // how many of the newest entries are marked for caching
}

// Turn is an entry as a format is to write it.
type Turn struct {
	*projections.Entry
	Items  []Item // the reply, if there is one
	Marked bool
}

// begin returns the origin of a reply to no conversation at all.
func (rules Rules) begin(r *Request) Origin {
	origin := Origin{Format: rules.Format, Model: r.Model}
	if rules.Bound {
		origin.follow(r.System)
		for _, tool := range r.Tools {
			schema, _ := Marshal(tool.Schema) // a bad one fails the encoding itself
			origin.follow(tool.Name, tool.Description, string(schema))
		}
	}
	return origin
}

// advance lays out the reply of a turn that follows p, and returns the progress after the turn.
func (rules Rules) advance(w *Writer, t *Turn, p progress) progress {
	var carried bool
	if t.Replied() {
		t.Items, carried = items(t.Entry, p.origin)
	}
	if len(t.Calls) == 0 {
		p.amidCalls, p.unthought = false, false
	} else if !p.amidCalls {
		p.amidCalls, p.unthought = true, t.Items[0].Raw == nil || t.Items[0].Call != nil
	}
	if !rules.Bound {
		return p
	}
	said := func(role string, pieces ...projections.Piece) {
		for _, piece := range pieces {
			p.origin.follow(role, piece.Text)
			p.origin.followBytes(w.read(piece))
		}
	}
	if carried {
		p.origin.follow("carried")
	}
	for _, call := range t.Calls {
		p.origin.follow(call.ID, call.Name, call.Input)
	}
	if t.Text != "" {
		said("assistant", projections.Piece{Text: t.Text})
	}
	for _, call := range t.Calls {
		said("tool", call.Result()...)
	}
	said("user", t.Pieces...)
	return p
}

// follow adds to the checksum of the conversation. Carries in the log hold it, so its sums cannot change.
func (o *Origin) follow(texts ...string) {
	for _, text := range texts {
		o.followBytes([]byte(text))
	}
}

func (o *Origin) followBytes(data []byte) { o.Prefix = crc32.Update(o.Prefix+1, crc32.IEEETable, data) }
