package json

import (
	"errors"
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
