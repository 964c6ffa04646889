package utf16text

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzTextSurvivesEncoding(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00"), "é😀\r\n")
	f.Add([]byte("\xfe\xff\xd8\x00\x00"), "\uFEFF\uFFFE")
	f.Add([]byte("plain\xff"), "text")
	f.Fuzz(func(t *testing.T, file []byte, text string) {
		decoded := Decode(file)
		if Detect(file) == nil {
			if !bytes.Equal(decoded, file) {
				t.Errorf("a file that is not UTF-16 became %q", decoded)
			}
			return
		}
		if !utf8.Valid(decoded) {
			t.Errorf("%q is not UTF-8", decoded)
		}
		text = "\uFEFF" + strings.ToValidUTF8(text, "")
		if got := Decode(EncodeLike(file, []byte(text))); string(got) != text {
			t.Errorf("%q came back as %q", text, got)
		}
	})
}
