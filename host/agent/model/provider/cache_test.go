package provider_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"taskhost/fixtures/scripted/story"
	"taskhost/host/agent/model"
	"taskhost/host/config"
	"taskhost/projections"
)

// promptCache works as Anthropic's does: it stores a prefix only at a mark, and finds one only if it is there whole.
type promptCache struct {
	stored      map[[sha256.Size]byte]bool
	read, input int
}

func (c *promptCache) send(body []byte) {
	const imageTokens, mark = 1500, `,"cache_control":{"type":"ephemeral"}`
	blocks := append([]gjson.Result{gjson.GetBytes(body, "tools")}, gjson.GetBytes(body, "system").Array()...)
	for _, message := range gjson.GetBytes(body, "messages").Array() {
		blocks = append(blocks, message.Get("content").Array()...)
	}
	var prefix [sha256.Size]byte
	tokens, found := 0, 0
	for _, block := range blocks {
		prefix = sha256.Sum256(append(prefix[:], strings.Replace(block.Raw, mark, "", 1)...))
		tokens += len(block.Raw)/4 + imageTokens*strings.Count(block.Raw, `"type":"image"`)
		if strings.Contains(block.Raw, mark) {
			if c.stored[prefix] {
				found = tokens
			}
			c.stored[prefix] = true
		}
	}
	c.read, c.input = c.read+found, c.input+tokens
}

func TestALongRunWithImagesIsReadFromTheCache(t *testing.T) {
	for _, tool := range []string{projections.ComputerTools + "get_window_state", "read"} {
		cache := promptCache{stored: map[[sha256.Size]byte]bool{}}
		var body model.Body
		s, r := story.New(), request()
		s.Prompt("Fill in the form.")
		for step := range 200 {
			r.entries = s.Entries()
			cache.send(readAll(t, r.into(t, &body, config.Messages).Reader()))
			s.Call(tool, strings.Repeat("a control ", 40), story.Picture(fmt.Sprint("screen ", step)))
		}
		percent := 100 * float64(cache.read) / float64(cache.input)
		t.Logf("%s: %.1f%% of the input is read from the cache", tool, percent)
		if percent < 90 {
			t.Errorf("%s: that is too little", tool)
		}
	}
}
