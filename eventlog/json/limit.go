package json

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxValues is the most values that [UnmarshalLimited] decodes. A [RawMessage] counts as one.
const MaxValues = 100_000

// ErrTooMany is the cause of a refusal by [UnmarshalLimited].
var ErrTooMany = fmt.Errorf("it has more than %d values", MaxValues)

// UnmarshalLimited is [Unmarshal] for text from outside. It stops after
// [MaxValues] values, because each "{}" can take hundreds of bytes once decoded.
func UnmarshalLimited(text []byte, v any) error {
	// With its comma, a value takes at least two bytes.
	if len(text) <= 2*MaxValues {
		return Unmarshal(text, v)
	}
	values := 0
	count := func(*jsontext.Decoder, any) error {
		values++
		if values > MaxValues {
			return ErrTooMany
		}
		return errors.ErrUnsupported // The usual decoder goes on.
	}
	err := json.Unmarshal(text, v, Options, json.WithUnmarshalers(json.UnmarshalFromFunc(count)))
	if errors.Is(err, ErrTooMany) {
		return ErrTooMany
	}
	return err
}
