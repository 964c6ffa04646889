package model

import (
	"hash/crc32"

	"taskhost/projections"
)

// Rules are what a format asks of the conversation in a request.
type Rules struct {
	Format string
	Bound  bool // The model accepts its reasoning back only if nothing before it has changed.
	Marks  int  // how many of the newest entries are marked for caching
}

// Turn is an entry as a format is to write it.
type Turn struct {
	*projections.Entry
	Items  []Item // the reply, if there is one
	Traits Traits
	Marked bool
}

// begin returns the origin of a request before any entry has been added to it.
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
		reply := *t.Entry
		if t.Traits.NoCarry {
			reply.Carry = nil
		}
		t.Items, carried = items(&reply, p.origin)
	}
	if len(t.Calls) == 0 {
		p.inToolLoop, p.begunWithoutThinking = false, false
	} else if !p.inToolLoop {
		p.inToolLoop, p.begunWithoutThinking = true, t.Items[0].Raw == nil || t.Items[0].Call != nil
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

// follow adds to the checksum of the conversation. Stored replies hold this checksum, so the way it is computed must not change.
func (o *Origin) follow(texts ...string) {
	for _, text := range texts {
		o.followBytes([]byte(text))
	}
}

func (o *Origin) followBytes(data []byte) { o.Prefix = crc32.Update(o.Prefix+1, crc32.IEEETable, data) }
