// Package utf16text lets the rest of the host treat a UTF-16 file as UTF-8.
// Windows PowerShell and Visual Studio save such files. They are known by their
// byte-order mark, which becomes the UTF-8 one.
package utf16text

import (
	"bytes"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Detect returns the encoding of a file that starts with a UTF-16 byte-order mark, or nil.
func Detect(start []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(start, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(start, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// Decode returns UTF-16 data as UTF-8, and any other data as it is.
func Decode(data []byte) []byte {
	from := Detect(data)
	if from == nil {
		return data
	}
	text, _ := from.NewDecoder().Bytes(data) // It never fails: what is malformed becomes U+FFFD.
	return text
}

// EncodeLike returns UTF-8 text in the encoding of the file that it replaces.
func EncodeLike(old, text []byte) []byte {
	to := Detect(old)
	if to == nil {
		return text
	}
	const mark = "\uFEFF"
	marked := append([]byte(mark), bytes.TrimPrefix(text, []byte(mark))...)
	data, _ := to.NewEncoder().Bytes(marked) // It never fails, for the same reason.
	return data
}
