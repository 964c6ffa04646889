package term

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	_ "taskhost/fixtures/seeded"
	"taskhost/projections"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func commands(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' || r == '\u202e' }

func FuzzSafe(f *testing.F) {
	f.Add("\x1b[2J\x1b]52;c;AA\a\r\b\x7f\u009b\x9b\u202e ok\n")
	f.Fuzz(func(t *testing.T, text string) {
		if safe := Safe(text); strings.ContainsFunc(safe, commands) || safe != strings.ToValidUTF8(safe, "") {
			t.Errorf("Safe gives %q", safe)
		}
		var line bytes.Buffer
		var back string
		if err := WriteJSON(&line, text); err != nil || json.Unmarshal(line.Bytes(), &back) != nil || back != string([]rune(text)) {
			t.Errorf("WriteJSON gives %q, %v", line.String(), err)
		}
		if strings.ContainsFunc(line.String(), commands) {
			t.Errorf("WriteJSON gives %q", line.String())
		}
	})
}

func layOut(p prose, width int, pieces ...string) []string {
	var rows []string
	for _, piece := range pieces {
		rows = append(rows, p.add(piece, width)...)
	}
	return append(rows, p.tail(width)...)
}

func TestProse(t *testing.T) {
	text := "# Title\n- a **strong** word and `some code` in a list\n2**8 and src/**/*.go\n```go\nx := `**raw**` // a line of code is never broken\n```\n"
	want := "# Title\n- a strong word and some\n  code in a list\n2**8 and src/**/*.go\n```go\nx := `**raw**` // a line of code is never broken\n```"
	if got := ansi.Strip(strings.Join(layOut(prose{style: true}, 25, text), "\n")); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestCodeIsColoured(t *testing.T) {
	rows := layOut(prose{style: true}, 80, "```go\nreturn 1 // one\n```\nreturn")
	if want := "\x1b[35mreturn\x1b[39m \x1b[33m1\x1b[39m \x1b[2m// one\x1b[22m"; rows[1] != want || rows[3] != "return" {
		t.Errorf("got %q", rows)
	}
}

func TestTableIsDrawn(t *testing.T) {
	text := "| Name | Count | Note |\n|---|--:|---|\n| `a\\|b` | 7 | a note that has to wrap |\n| 漢字 | 1234 |\nafter\n| no table |"
	want := `Name │ Count │ Note
─────┼───────┼────────────────
a|b  │     7 │ a note that has
     │       │ to wrap
漢字 │  1234 │
after
| no table |`
	if got := ansi.Strip(strings.Join(layOut(prose{style: true}, 30, strings.SplitAfter(text, " ")...), "\n")); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	long := layOut(prose{}, 30, "|h|\n|-|\n", strings.Repeat("|x|\n", 250))
	if got := strings.Count(strings.Join(long, ""), "x"); got != 250 {
		t.Errorf("a long table has %d rows", got)
	}
}

// However a reply is split, it is laid out the same, within the width, with nothing lost.
func TestProseIsIndependentOfItsDeltas(t *testing.T) {
	pieces := []string{"word ", "a", " ", "漢字", "é", "`", "**", "- ", "\n", strings.Repeat("long", 40), strings.Repeat("so on ", 50)}
	rapid.Check(t, func(t *rapid.T) {
		deltas := rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 60).Draw(t, "deltas")
		width, style, text := rapid.IntRange(10, 120).Draw(t, "width"), Style(rapid.Bool().Draw(t, "style")), strings.Join(deltas, "")
		rows := layOut(prose{style: style}, width, deltas...)
		if whole := layOut(prose{style: style}, width, text); !slices.Equal(rows, whole) {
			t.Fatalf("in pieces %q, whole %q", rows, whole)
		}
		letters := strings.NewReplacer(" ", "", "\n", "", "`", "", "*", "").Replace
		if got := letters(ansi.Strip(strings.Join(rows, ""))); got != letters(text) {
			t.Fatalf("the text became %q", got)
		}
		for _, row := range rows {
			if Width(strings.TrimRight(row, " ")) > width && !strings.Contains(text, "```") {
				t.Fatalf("%q is too wide", row)
			}
		}
	})
}

func FuzzProseHoldsLittleBack(f *testing.F) {
	f.Add("漢", false)
	f.Add(" ", false)
	f.Add("http://", false)
	f.Add("\u0301", true)
	f.Add("a `b", true)
	f.Add("|-|\n", false)
	f.Add("|a||\n", false)
	f.Fuzz(func(t *testing.T, delta string, verbatim bool) {
		p := prose{style: true, verbatim: verbatim}
		for range 20000 / (len(delta) + 1) {
			p.add(Safe(delta), 80)
		}
		if held := len(p.raw) + len(p.row); held > 3*codeHold || len(p.table) > gridRows {
			t.Errorf("%d bytes are held back", held)
		}
	})
}

// press gives keys by name. A name that starts with a quote stands for the text after it.
func press(handle func(Key), keys ...string) {
	codes := map[string]rune{
		"up": uv.KeyUp, "down": uv.KeyDown, "left": uv.KeyLeft, "right": uv.KeyRight, "home": uv.KeyHome, "end": uv.KeyEnd,
		"backspace": uv.KeyBackspace, "delete": uv.KeyDelete,
	}
	for _, name := range keys {
		if text, literal := strings.CutPrefix(name, "'"); literal {
			for _, r := range text {
				handle(Key{Name: string(r), Text: string(r)})
			}
			continue
		}
		modifier, base, _ := strings.Cut(name, "+")
		base = cmp.Or(base, name)
		mod := map[string]uv.KeyMod{"ctrl": uv.ModCtrl, "alt": uv.ModAlt}[modifier]
		handle(Key{Name: name, press: uv.Key{Mod: mod, Code: cmp.Or(codes[base], rune(base[0]))}})
	}
}

func TestEditor(t *testing.T) {
	for want, keys := range map[string][]string{
		"one three":   {"'one two", "ctrl+w", "'three"},
		"two one":     {"'one", "ctrl+u", "'two ", "ctrl+y"},
		"漢x字":         {"'漢字", "left", "'x"},
		"undone":      {"'undone", "ctrl+a", "ctrl+k", "ctrl+_"},
		">ab!\ncd":    {"'ab", "ctrl+j", "'cd", "up", "'!", "home", "'>"},
		"ba":          {"'ab", "ctrl+t"},
		"ab":          {"'ab", "ctrl+t", "ctrl+_"},
		"older":       {"up", "up"},
		"draft":       {"'draft", "up", "down"},
		"older again": {"'OLD", "ctrl+r", "' again"},
		"unharmed":    {"'unharmed", "f5", "ctrl+q", "alt+x", "ctrl+d"},
	} {
		e := NewEditor()
		e.Remember("older", "newer")
		press(e.Key, keys...)
		if e.Text() != want {
			t.Errorf("%q gives %q, want %q", keys, e.Text(), want)
		}
	}
}

func TestPasteIsSentAsItCame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := []string{"a", " ", "\t", "\n", tabSign, "\x1b", "\u202e", "\uFFFD", "漢", "\u00a0", strings.Repeat("long", 100)}
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		e := NewEditor()
		e.Key(Key{Name: KeyPaste, Text: text})
		if shown := e.Text(); Safe(shown) != shown || e.Take() != text {
			t.Fatalf("it is shown as %q", shown)
		}
	})
}

// Whatever is pressed, the cursor is drawn on a row of the frame, and every row fits.
func TestEditorFrameFits(t *testing.T) {
	keys := []string{
		"'word ", "'漢字", "'👩‍💻", "'e\u0301", "'\t", "ctrl+j", "left", "right", "up", "down", "home", "end", "backspace", "delete",
		"ctrl+w", "ctrl+k", "ctrl+u", "ctrl+y", "ctrl+t", "ctrl+_", "ctrl+r", "alt+b", "alt+f", "alt+d", "alt+backspace",
	}
	rapid.Check(t, func(t *rapid.T) {
		s, e := &Screen{columns: rapid.IntRange(8, 40).Draw(t, "columns")}, NewEditor()
		e.Remember("one\ntwo", "word")
		press(e.Key, rapid.SliceOfN(rapid.SampledFrom(keys), 0, 80).Draw(t, "keys")...)
		frame := e.Frame(s, "")
		if c := frame.Cursor; c.Line < 0 || c.Line >= len(frame.Lines) || c.Column > s.Width() {
			t.Fatalf("the cursor is at %v in %q", c, frame.Lines)
		}
		for _, row := range frame.Lines {
			if Width(row) > s.Width() {
				t.Fatalf("%q is too wide", row)
			}
		}
	})
}

const schema = `{"type":"object","required":["name","size"],"properties":{
	"name":{"type":"string","maxLength":5},
	"size":{"type":"integer","minimum":1},
	"colour":{"type":"string","oneOf":[{"const":"r","title":"Red"},{"const":"g","title":"Green"}],"default":"g"},
	"tags":{"type":"array","items":{"enum":["a","b","c, d"]},"maxItems":2},
	"sure":{"type":"boolean"}}}`

func TestFieldParse(t *testing.T) {
	fields, err := Fields(json.RawMessage(schema))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		field int
		text  string
		want  any // a refusal if nil
	}{
		{0, "héllo", "héllo"}, {0, "too long", nil}, {0, "", nil},
		{1, " 3", int64(3)}, {1, "0", nil}, {1, "1.5", nil},
		{2, "red", "r"}, {2, "2", "g"}, {2, "", "g"}, {2, "0", nil}, {2, "3", nil},
		{3, "a, 2", []any{"a", "b"}}, {3, "c, d", []any{"c, d"}}, {3, "1,2,3", nil},
		{4, "no", false}, {4, "true", true},
	} {
		got, err := fields[c.field].Parse(c.text)
		if (err != nil) != (c.want == nil) || err == nil && !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s=%s gives %v, %v", fields[c.field].Name, c.text, got, err)
		}
	}
}

func answer(q event.QuestionAsked, keys ...string) (answer *event.Answer) {
	d := NewDialog(&Screen{capable: true, columns: 40}, &projections.State{}, projections.Question{QuestionAsked: q})
	press(func(key Key) {
		if answer == nil {
			answer = d.Key(key)
			d.field(10)
		}
	}, keys...)
	return answer
}

func TestDialog(t *testing.T) {
	form := event.QuestionAsked{Schema: json.RawMessage(schema)}
	got := answer(form, "enter", "'Ada", "enter", "'2", "enter", "enter", "space", "'3", "enter", "tab")
	if want := `{"colour":"g","name":"Ada","size":2,"tags":["a","c, d"]}`; got == nil || string(got.Values) != want {
		t.Errorf("the form gives %+v, want %s", got, want)
	}
	permission := event.QuestionAsked{Choices: []event.Choice{
		{ID: "2", Type: event.AllowAlways}, {ID: "3", Type: event.AllowOnce}, {ID: "1", Type: event.RejectOnce},
	}}
	for keys, want := range map[string]event.Answer{
		"enter": {Choice: "3"}, "'y,enter": {Choice: "3"}, "'no,enter": {Choice: "1"}, "esc": {Choice: "1"},
		"'a,enter": {Choice: "2"}, "'1,enter": {Choice: "2"}, "down,enter": {Choice: "1"},
		"'yes but later,enter": {Choice: "1", Reason: "yes but later"},
	} {
		if got := answer(permission, strings.Split(keys, ",")...); got == nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%s gives %+v, want %+v", keys, got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		if typed := rapid.StringMatching(`[ynaYNA1-3 a-z]{1,12}`).Draw(t, "typed"); answer(permission, "'"+typed) != nil {
			t.Fatal("typing alone gave an answer")
		}
	})
}

// The word that is printed for a choice picks that choice, whatever ids an agent gives.
func TestWordsChooseTheirChoices(t *testing.T) {
	types := []event.ChoiceType{event.AllowOnce, event.AllowAlways, event.RejectOnce, event.RejectAlways}
	rapid.Check(t, func(t *rapid.T) {
		var choices []event.Choice
		for _, id := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"1", "2", "allow", "deny", "x y", "always"}), 1, 5, rapid.ID).Draw(t, "ids") {
			choices = append(choices, event.Choice{ID: id, Type: rapid.SampledFrom(types).Draw(t, "type")})
		}
		for i, word := range Words(choices) {
			if got, err := Choose(choices, word); err != nil || got != choices[i] {
				t.Fatalf("%q picks %v, %v, want %v", word, got, err, choices[i])
			}
		}
	})
}

func FuzzForm(f *testing.F) {
	f.Add(schema, "1")
	f.Add(`{"properties":null}`, "")
	f.Add(`{"properties":[1]}`, "")
	f.Add(`{"properties":{"a":{"type":"number","enum":[{},null]}}}`, "NaN")
	f.Fuzz(func(t *testing.T, schema, text string) {
		fields, _ := Fields(json.RawMessage(schema))
		for _, field := range fields {
			if value, err := field.Parse(text); err == nil {
				if _, err := json.Marshal(value); err != nil {
					t.Error(err)
				}
			}
		}
		if answer(event.QuestionAsked{Schema: json.RawMessage(schema)}, "'"+text, "down", "enter", "esc") == nil {
			t.Error("the form cannot be declined")
		}
	})
}

func BenchmarkProse(b *testing.B) {
	for _, size := range []int{1e4, 1e5} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				p := prose{style: true}
				for range size / 5 {
					p.add("word ", 100)
				}
			}
		})
	}
}

func TestPatchLeavesOutBinaryContent(t *testing.T) {
	if got := Patch(StyleFor(nil), "diff --git a/p b/p\nGIT binary patch\nliteral 3\nKcmYdfNCE%>hycU@\n\n"); got != "diff --git a/p b/p\nBinary files differ\n" {
		t.Errorf("got %q", got)
	}
}
