package json

import (
	"errors"
	"reflect"
	"strings"
	"testing"
)

func TestDecodingStopsAtTheLimit(t *testing.T) {
	type target struct {
		Blocks []struct{ Text string } `json:"blocks"`
		Any    any                     `json:"any"`
		Raw    RawMessage              `json:"raw"`
	}
	many := "[" + strings.Repeat("{},", 3*MaxValues) + "{}]"
	for member, want := range map[string]error{"blocks": ErrTooMany, "any": ErrTooMany, "raw": nil, "unknown": nil} {
		var v target
		err := UnmarshalLimited([]byte(`{"`+member+`":`+many+`}`), &v)
		if !errors.Is(err, want) || len(v.Blocks) > MaxValues {
			t.Errorf("%s gave %v after %d blocks", member, err, len(v.Blocks))
		}
	}
	var v target
	long := strings.Repeat("x", 3*MaxValues)
	if err := UnmarshalLimited([]byte(`{"blocks":[{"Text":"`+long+`"}],"any":[1]}`), &v); err != nil || v.Blocks[0].Text != long {
		t.Errorf("a long text gave %v", err)
	}
}

// The value is repeated in an array, because only a long text is counted at all.
func FuzzUnmarshalLimited(f *testing.F) {
	for _, value := range []string{`0`, `{}`, `"a,b"`, `[[],[null]]`, `{"a":1,"a":[2]}`, `{"a"`, "\"\xff\"", `1e999`} {
		f.Add(value, uint8(2), false)
	}
	f.Add(`{}`, uint8(0), true)
	f.Add(`[0]`, uint8(0), true)
	f.Fuzz(func(t *testing.T, value string, copies uint8, tooMany bool) {
		count := int(copies)
		if tooMany && len(value) <= 8 {
			count += MaxValues
		}
		text := []byte("[" + strings.Repeat(value+",", count) + "null]" + strings.Repeat(" ", 2*MaxValues))
		var limited, whole any
		err, wholeErr := UnmarshalLimited(text, &limited), Unmarshal(text, &whole)
		switch refused := errors.Is(err, ErrTooMany); {
		case refused && len(text)-2*MaxValues < MaxValues:
			t.Errorf("%d copies of %q were refused as too many", count, value)
		case refused:
		case (err == nil) != (wholeErr == nil):
			t.Errorf("%d copies of %q gave %v, and without a limit %v", count, value, err, wholeErr)
		case err == nil && countValues(whole) > MaxValues:
			t.Errorf("%d copies of %q were not refused", count, value)
		case err == nil && !reflect.DeepEqual(limited, whole):
			t.Errorf("%d copies of %q were decoded differently", count, value)
		}
	})
}

func countValues(v any) int {
	count := 1
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			count += countValues(item)
		}
	case map[string]any:
		for _, member := range v {
			count += countValues(member)
		}
	}
	return count
}
