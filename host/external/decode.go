package external

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
)

// updateDecoder is [acpv1.DecodeUpdate] with a short cut: nearly every update
// is the last text chunk again, byte for byte, but for its text.
type updateDecoder struct {
	before, after []byte // the last chunk's parameters, around its text
	session       string
	chunk         acpv1.Chunk
	text          []byte
}

// maxPattern keeps the decoder from holding on to a large frame.
const maxPattern = 4 << 10

// decode keeps params. Its update is valid until the next call.
func (d *updateDecoder) decode(params []byte) (session string, update any, err error) {
	if rest, ok := bytes.CutPrefix(params, d.before); ok && d.before != nil && len(params) <= maxPattern {
		if quoted, ok := bytes.CutSuffix(rest, d.after); ok {
			d.text, err = jsontext.AppendUnquote(d.text[:0], quoted)
			if err == nil {
				*d.chunk.Content.Text = string(d.text)
				return d.session, &d.chunk, nil
			}
		}
	}
	session, update, err = acpv1.DecodeUpdate(params)
	if chunk, ok := update.(*acpv1.Chunk); ok && chunk.Content.Text != nil && len(params) <= maxPattern {
		const name = `"text":`
		before, rest, _ := bytes.Cut(params, []byte(name))
		after, found := bytes.CutPrefix(rest, rpc.AppendString(d.text[:0], *chunk.Content.Text))
		// With a second member of that name, this one might not be the chunk's.
		if found && !bytes.Contains(after, []byte(name)) {
			d.before, d.after, d.session, d.chunk = params[:len(before)+len(name)], after, session, *chunk
		}
	}
	return session, update, err
}
