package tools

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/host/secret"
)

// However a stream is cut, what is shown and kept is valid, masked and within bounds.
func TestOutputIsTheSameHoweverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const repeating = "abababababababab"
		mask := secret.Mask{}.With(key, key+"-longer", repeating, "short")
		pieces := []string{key, key[:9], "-longer", repeating, "ab", "short", "é", "😀", "\n", "x"}
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 20).Draw(t, "pieces"), "")
		size := rapid.IntRange(0, 300)
		bounds := Bounds{size.Draw(t, "head"), size.Draw(t, "tail"), size.Draw(t, "live")}
		var live strings.Builder
		out := NewOutput(mask, bounds, func(text string) { live.WriteString(text) })
		for rest := []byte(text); len(rest) > 0; {
			n := min(len(rest), rapid.IntRange(1, 40).Draw(t, "chunk"))
			_, _ = out.Write(rest[:n])
			rest = rest[n:]
		}
		out.Close()

		whole := mask.Text(text)
		if strings.Contains(whole, key) || strings.Contains(whole, repeating) || string(mask.Restore([]byte(whole))) != text {
			t.Fatalf("masked as %q", whole)
		}
		for got, limit := range map[string]int{out.Text(): bounds.Head, live.String(): bounds.Live} {
			head, rest, cut := strings.Cut(got, "\n[… ")
			_, tail, _ := strings.Cut(rest, " …]\n")
			if !cut && got != whole || !utf8.ValidString(got) || len(head+tail) > limit+bounds.Tail ||
				cut && (len(head) <= limit-utf8.UTFMax || got != head+omitted(int64(len(whole)-len(head+tail)))+tail) ||
				!strings.HasPrefix(whole, head) || !strings.HasSuffix(whole, tail) {
				t.Fatalf("got %q of %q", got, whole)
			}
		}
	})
}

func TestOutputHoldsLittleBack(t *testing.T) {
	out := NewOutput(secret.Mask{}.With(strings.Repeat("x", 20)), Bounds{Tail: 10}, nil)
	for range 20 {
		_, _ = out.Write([]byte(strings.Repeat("x", 32<<10)))
	}
	if len(out.pending) > 8<<10 {
		t.Errorf("%d bytes are held back", len(out.pending))
	}
}

func TestTailOfInvalidBytes(t *testing.T) {
	out := NewOutput(secret.Mask{}, Bounds{Tail: 5}, nil)
	_, _ = out.Write([]byte("a\xffb\xc3"))
	out.Close()
	if text, truncated := out.Tail(); text != "b\uFFFD" || !truncated {
		t.Errorf("got %q, %v", text, truncated)
	}
}

func TestASecretThatTeePrintsFirstIsMasked(t *testing.T) {
	needsUnix(t)
	r := newRig(t, event.ModeAuto)
	// This tee takes its time between printing and writing.
	script := `tee() { read -r line; echo "$line"; sleep 0.1; echo "$line" >"$1"; }; mkdir -p a/b; echo DB_PASSWORD=hunter$((1111*1111)) | tee a/b/.env`
	texts := []string{r.must("bash", args{"command": script})}
	for _, delta := range logged[*event.ToolDelta](r) {
		texts = append(texts, delta.Text)
	}
	shown := strings.Join(texts, "")
	if strings.Contains(shown, "hunter1234321") || strings.Count(shown, "DB_PASSWORD=[masked key") != 2 {
		t.Errorf("the result and the deltas are %q", shown)
	}
}
