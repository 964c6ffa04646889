package term

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

// WriteJSON writes v as one line that is safe to show. JSON escapes the C0
// controls; the C1 controls, which some terminals obey too, are escaped here.
func WriteJSON(w io.Writer, v any) error {
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return err
	}
	text := line.Bytes()
	if bytes.IndexByte(text, 0xc2) >= 0 {
		var escaped []byte
		for i := 0; i < len(text); i++ {
			if text[i] == 0xc2 && text[i+1] < 0xa0 {
				i++
				escaped = fmt.Appendf(escaped, `\u%04x`, text[i])
			} else {
				escaped = append(escaped, text[i])
			}
		}
		text = escaped
	}
	_, err := w.Write(text)
	return err
}
