package json

// Encoded is the compact JSON of a T, for passing on stored text without decoding it.
type Encoded[T any] []byte

// AppendJSON appends the text as it is.
func (e Encoded[T]) AppendJSON(dst []byte) []byte { return append(dst, e...) }

// MarshalJSON returns the text as it is.
func (e Encoded[T]) MarshalJSON() ([]byte, error) { return e, nil }
