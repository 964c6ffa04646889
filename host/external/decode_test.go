package external

import (
	"reflect"
	"strings"
	"testing"

	"taskhost/host/rpc/acpv1"
)

// FuzzDecoder checks that the short cut changes nothing, for a chunk that follows another.
func FuzzDecoder(f *testing.F) {
	for _, second := range []string{
		`"b"`, `""`, `"é\n\"\u00e9\ud83d\ude00"`, `"\ud83d"`, "\"\xff\"", `null`, `1`, `"b" `, `"b","text":"c"`,
		`"b"},"messageId":"2","content":{"text":"c"`, `"b","type":"image"`,
	} {
		f.Add(``, second)
		f.Add(`"_meta":{"text":"a"},`, second)
	}
	f.Fuzz(func(t *testing.T, members, second string) {
		first := `{"sessionId":"s","update":{` + members + `"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"a"}}}`
		var d updateDecoder
		for _, params := range []string{first, strings.Replace(first, `"a"`, second, 1), first} {
			id, update, err := d.decode([]byte(params))
			wantID, want, wantErr := acpv1.DecodeUpdate([]byte(params))
			if id != wantID || !reflect.DeepEqual(update, want) || (err == nil) != (wantErr == nil) {
				t.Errorf("%s gave %q, %+v, %v", params, id, update, err)
			}
		}
	})
}
