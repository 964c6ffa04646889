package provider_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/fixtures/scripted"
	"taskhost/fixtures/scripted/story"
	_ "taskhost/fixtures/seeded"
	"taskhost/host/agent/model"
	"taskhost/host/config"
	"taskhost/projections"
)

// improvise calls check at each request of a made-up task, whose settings change now and then.
func improvise(t *rapid.T, check func(s *story.Story, r *talk, format config.Format) model.Origin) {
	s, r := story.New(), request()
	var format config.Format
	changes := []func(){
		func() { format = rapid.SampledFrom(scripted.Formats).Draw(t, "format") },
		func() { r.Model = rapid.SampledFrom([]string{"test/anthropic/m", "test/m"}).Draw(t, "model") },
		func() {
			r.Dialect = rapid.SampledFrom([]model.Dialect{model.Adaptive, model.OpenRouter, ""}).Draw(t, "dialect")
		},
		func() {
			flag := func() bool { return rapid.Bool().Draw(t, "trait") }
			r.Traits = model.Traits{
				CacheMarks: r.Dialect == model.OpenRouter, EchoReasoning: flag(), NoCarry: flag(), AlternateRoles: flag(), ShortCallIDs: flag(), NoImages: flag(),
			}
		},
		func() { r.Reasoning = rapid.SampledFrom([]string{"low", "default"}).Draw(t, "reasoning") },
		func() { r.System = rapid.SampledFrom([]string{"Be brief.", ""}).Draw(t, "system") },
		func() { r.Tools = request().Tools[:rapid.IntRange(0, 1).Draw(t, "tools")] },
	}
	for _, change := range changes {
		change()
	}
	for range rapid.IntRange(6, 12).Draw(t, "runs") {
		s.Improvise(t, func() json.RawMessage {
			if rapid.Bool().Draw(t, "change") {
				changes[rapid.IntRange(0, len(changes)-1).Draw(t, "which")]()
			}
			r.entries = s.Entries()
			return thinking(t, check(s, r, format))
		})
	}
}

// thinking returns the carry of a reply with no text, which suits some of those that a story makes up.
func thinking(t *rapid.T, origin model.Origin) json.RawMessage {
	raw := map[string]string{
		"chat":      `{"reasoning_content":"hm"}`,
		"responses": `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"signed-00000000"}`,
		"anthropic": `{"type":"thinking","thinking":"","signature":"signed-00000000"}`,
	}[origin.Format]
	calls := strings.Repeat(`,{"call":true}`, rapid.SampledFrom([]int{1, 3}).Draw(t, "calls"))
	return fmt.Appendf(nil, `{"format":%q,"model":%q,"prefix":%d,"pieces":[{"raw":%s}%s]}`, origin.Format, origin.Model, origin.Prefix, raw, calls)
}

func TestAKeptBodyEqualsOneMadeFromNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var kept model.Body
		earlier, want := kept.Reader(), readAll(t, kept.Reader())
		improvise(t, func(s *story.Story, r *talk, format config.Format) model.Origin {
			r.into(t, &kept, format)
			if got := readAll(t, earlier); !bytes.Equal(got, want) {
				t.Fatalf("the request before became\n%s\nfrom\n%s", got, want)
			}
			fresh := (&talk{r.Request, story.New(s.Events...).Entries()}).body(t, format)
			earlier, want = kept.Reader(), readAll(t, fresh.Reader())
			got := readAll(t, kept.Reader())
			if !bytes.Equal(got, want) || kept.Hash() != event.Hash(want) || kept.Len() != int64(len(want)) || kept.Origin() != fresh.Origin() {
				t.Fatalf("%d bytes with the hash %s and %+v:\n%s\nwant %+v:\n%s", kept.Len(), kept.Hash(), kept.Origin(), got, fresh.Origin(), want)
			}
			return kept.Origin()
		})
	})
}

func TestEveryRequestIsStrictAndKeepsItsPrefix(t *testing.T) {
	list := func(body []byte) string {
		list := gjson.GetBytes(body, "messages").Raw + gjson.GetBytes(body, "input").Raw
		return strings.ReplaceAll(list[:len(list)-1], `,"cache_control":{"type":"ephemeral"}`, "")
	}
	rapid.Check(t, func(t *rapid.T) {
		improvise(t, func(_ *story.Story, r *talk, format config.Format) model.Origin {
			before := encode(t, format, r)
			if err := scripted.Check(format, before); err != nil {
				t.Fatalf("%v\n%s", err, before)
			}
			longer := talk{r.Request, append(slices.Clip(r.entries), &projections.Entry{Text: "Yes.", Pieces: user("Again.").Pieces})}
			// OpenRouter's mark turns a string into a list.
			if after := encode(t, format, &longer); !r.Traits.CacheMarks && !strings.HasPrefix(list(after), list(before)) {
				t.Fatalf("the prefix changed:\n%s\n%s", before, after)
			}
			return r.body(t, format).Origin()
		})
	})
}

// counting is a format that counts what it is asked to write.
type counting struct {
	model.Format
	heads, turns int
}

func (c *counting) Head(w *model.Writer, r *model.Request, begunWithoutThinking bool) {
	c.heads++
	c.Format.Head(w, r, begunWithoutThinking)
}

func (c *counting) Turn(w *model.Writer, t model.Turn) {
	c.turns++
	c.Format.Turn(w, t)
}

func TestAStepEncodesOnlyWhatIsNew(t *testing.T) {
	eachFormat(t, func(t *testing.T, name config.Format) {
		const steps = 200
		var body model.Body
		s, r, format, loads := story.New(), request(), &counting{Format: formatOf(t, name)}, 0
		s.Send(event.MessagePrompt, story.Picture("a"))
		for range steps {
			err := body.Encode(format, r.Request, s.Entries(), func(hash string) ([]byte, error) {
				loads++
				return load(hash)
			})
			s.Call("bash", "ok")
			if err != nil {
				t.Fatal(err)
			}
		}
		// An entry is written again when it loses its mark.
		if format.heads > 2 || format.turns > 2*steps || loads != 1 {
			t.Errorf("%d steps wrote %d heads and %d entries, and read an image %d times", steps, format.heads, format.turns, loads)
		}
	})
}

func TestAnImageThatCouldNotBeReadIsNotKept(t *testing.T) {
	var body model.Body
	r, gone := request(&projections.Entry{Pieces: []projections.Piece{picture}}), errors.New("gone")
	if err := body.Encode(formatOf(t, config.Chat), r.Request, r.entries, func(string) ([]byte, error) { return nil, gone }); !errors.Is(err, gone) {
		t.Fatal(err)
	}
	if got := readAll(t, r.into(t, &body, config.Chat).Reader()); !bytes.Equal(got, encode(t, config.Chat, r)) {
		t.Errorf("the next request is %s", got)
	}
}
