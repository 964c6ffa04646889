package term

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
)

// WriteJSON writes v as one line that is safe to show: it also escapes the
// characters that JSON allows but [Safe] would replace.
func WriteJSON(w io.Writer, v any) error {
	text, err := jsonLine(v)
	if err != nil {
		return err
	}
	for {
		i := bytes.IndexFunc(text, func(r rune) bool { return r >= 0x7f && harmless(r) != r })
		if i < 0 {
			_, err := w.Write(text)
			return err
		}
		r, size := utf8.DecodeRune(text[i:])
		if _, err := fmt.Fprintf(w, `%s\u%04x`, text[:i], r); err != nil {
			return err
		}
		text = text[i+size:]
	}
}

func jsonLine(v any) ([]byte, error) {
	if e, ok := v.(event.Event); ok {
		text, err := e.MarshalJSON() // an encoder would scan it all again
		return append(text, '\n'), err
	}
	if text, ok := v.(json.RawMessage); ok && bytes.IndexByte(text, '\n') < 0 {
		return append(text, '\n'), nil
	}
	text, err := json.Marshal(v)
	return append(text, '\n'), err
}
