package term

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"
)

// WriteJSON writes v as one line that is safe to show: whatever [Safe] would
// replace is escaped, which is more than JSON requires.
func WriteJSON(w io.Writer, v any) error {
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return err
	}
	text := line.Bytes()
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
