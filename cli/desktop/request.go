package desktop

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"taskhost/host/client"
	"taskhost/host/wire"
)

// requestView is a model request as a conversation, in the order of its body.
type requestView struct {
	Bytes int           `json:"bytes"`
	Parts []requestPart `json:"parts"`
	// Differs says that this build words the request differently from the one that sent it.
	Differs bool `json:"differs"`
}

// requestPart is the settings, the tools, the system prompt or one message.
type requestPart struct {
	Label string `json:"label"`
	Text  string `json:"text"`
	Bytes int    `json:"bytes"` // of its JSON
	// New says that the request before did not have this part.
	New bool `json:"new,omitzero"`
}

func modelRequest(ctx context.Context, c *client.Client, step wire.StepRequest) (requestView, error) {
	request, err := client.Call(ctx, c, wire.GetRequest, step)
	if err != nil {
		return requestView{}, err
	}
	view := requestView{Bytes: len(request.Body), Parts: requestParts(request.Body), Differs: request.Differs}
	if step.Step == 1 {
		return view, nil
	}
	step.Step--
	previous, err := client.Call(ctx, c, wire.GetRequest, step)
	markNew(view.Parts, requestParts(previous.Body))
	return view, err
}

func markNew(parts, previous []requestPart) {
	unmatched := map[[2]string]int{}
	for _, part := range previous {
		unmatched[[2]string{part.Label, part.Text}]++
	}
	for i, part := range parts {
		key := [2]string{part.Label, part.Text}
		parts[i].New = unmatched[key] <= 0
		unmatched[key]--
	}
}

// requestParts splits the body of a request in any of the providers' formats.
func requestParts(body string) []requestPart {
	parts := []requestPart{{Label: "settings"}}
	add := func(label string, value gjson.Result) {
		parts = append(parts, requestPart{Label: label, Text: readable("", value), Bytes: len(value.Raw)})
	}
	for key, value := range gjson.Parse(body).ForEach {
		switch key.Str {
		case "messages", "input":
			for _, message := range value.ForEach {
				add(cmp.Or(message.Get("role").Str, message.Get("type").Str), message)
			}
		case "system", "instructions":
			add("system", value)
		case "tools":
			add(fmt.Sprintf("%d tools", value.Get("#").Int()), value)
		default:
			parts[0].Text += key.Str + ": " + value.Raw + "\n"
			parts[0].Bytes += len(value.Raw)
		}
	}
	return parts
}

// readable writes a JSON value as lines of text, without its punctuation and without the bytes of its images.
func readable(key string, value gjson.Result) string {
	switch {
	case key == "role", key == "type", key == "cache_control", value.Type == gjson.Null:
		return ""
	case key == "parameters", key == "input_schema":
		return key + ": " + value.Raw + "\n\n"
	case value.Get("type").Str == "base64":
		return fmt.Sprintf("[%s, %d bytes as base64]\n", value.Get("media_type").Str, len(value.Get("data").Str))
	case value.Type == gjson.JSON:
		var lines strings.Builder
		for name, member := range value.ForEach {
			lines.WriteString(readable(cmp.Or(name.Str, key), member))
		}
		return lines.String()
	case strings.HasSuffix(key, "url") && strings.HasPrefix(value.Str, "data:"):
		mime, data, _ := strings.Cut(strings.TrimPrefix(value.Str, "data:"), ";base64,")
		return fmt.Sprintf("[%s, %d bytes as base64]\n", mime, len(data))
	case key == "", key == "text", key == "content":
		return value.String() + "\n"
	}
	return key + ": " + value.String() + "\n"
}
