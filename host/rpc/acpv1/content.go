package acpv1

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
)

// Content is a content block. Type says which fields are set.
type Content struct {
	Type     string    `json:"type"`
	Text     *string   `json:"text,omitempty"`
	Data     *string   `json:"data,omitempty"` // base64
	MIME     string    `json:"mimeType,omitempty"`
	URI      string    `json:"uri,omitempty"`
	Name     string    `json:"name,omitempty"`
	Resource *Resource `json:"resource,omitempty"`
}

// Resource is embedded context: Text, or a base64 Blob.
type Resource struct {
	URI  string  `json:"uri"`
	MIME string  `json:"mimeType,omitempty"`
	Text *string `json:"text,omitempty"`
	Blob *string `json:"blob,omitempty"`
}

// Text returns a text block.
func Text(text string) Content { return Content{Type: "text", Text: &text} }

// Prompt is the content of a message.
type Prompt []Content

// UnmarshalJSON also takes a lone block or a bare string.
func (p *Prompt) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case '"':
		*p = Prompt{Text("")}
		return json.UnmarshalLimited(text, (*p)[0].Text)
	case '{':
		*p = Prompt{{}}
		return json.UnmarshalLimited(text, &(*p)[0])
	}
	return json.UnmarshalLimited(text, (*[]Content)(p))
}

// Fetch returns the bytes of a payload.
type Fetch func(hash string) ([]byte, error)

// FromBlock converts a block, calling fetch for an attachment that lacks its bytes.
func FromBlock(b event.Block, fetch Fetch) (Content, error) {
	var encoded *string
	if p := b.Payload; p != nil {
		data := p.Data
		if data == nil {
			var err error
			data, err = fetch(p.Hash)
			if err != nil {
				return Content{}, fmt.Errorf("attachment %s: %w", cmp.Or(b.Name, b.URI, p.Hash), err)
			}
		}
		encoded = new(base64.StdEncoding.EncodeToString(data))
	}
	switch {
	case b.Type == event.BlockImage && encoded != nil:
		return Content{Type: "image", Data: encoded, MIME: cmp.Or(b.MIME, "application/octet-stream"), URI: b.URI}, nil
	case b.Type == event.BlockLink && b.URI != "":
		return Content{Type: "resource_link", URI: b.URI, Name: cmp.Or(b.Name, b.URI), MIME: b.MIME}, nil
	case b.Type == event.BlockResource && encoded != nil:
		return Content{Type: "resource", Resource: &Resource{URI: b.URI, MIME: b.MIME, Blob: encoded}}, nil
	case b.Type == event.BlockResource:
		return Content{Type: "resource", Resource: &Resource{URI: b.URI, MIME: b.MIME, Text: &b.Text}}, nil
	}
	return Text(cmp.Or(b.Text, b.Name)), nil
}

// Block converts the content. It fails for a type that events cannot hold, such as audio.
func (c Content) Block() (event.Block, error) {
	switch {
	case c.Text != nil && (c.Type == "text" || c.Type == ""):
		return event.Block{Type: event.BlockText, Text: *c.Text}, nil
	case c.Type == "image" && c.Data != nil:
		return attach(event.Block{Type: event.BlockImage, MIME: c.MIME, URI: c.URI}, *c.Data)
	case c.Type == "resource_link" && c.URI != "":
		return event.Block{Type: event.BlockLink, URI: c.URI, Name: c.Name, MIME: c.MIME}, nil
	case c.Type == "resource" && c.Resource != nil:
		return c.Resource.block()
	case oneOf(c.Type, "", "text", "image", "resource_link", "resource") != "":
		return event.Block{}, fmt.Errorf("the %s block is empty", c.Type)
	}
	return event.Block{}, fmt.Errorf("content of type %.40q is not supported", c.Type)
}

func (r *Resource) block() (event.Block, error) {
	block := event.Block{Type: event.BlockResource, URI: r.URI, MIME: r.MIME}
	switch {
	case r.Text != nil:
		block.Text = *r.Text
		return block, nil
	case r.Blob == nil:
		return event.Block{}, errors.New("the resource has neither text nor blob")
	case strings.HasPrefix(r.MIME, "image/"):
		block.Type = event.BlockImage
	}
	return attach(block, *r.Blob)
}

func attach(block event.Block, encoded string) (event.Block, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return event.Block{}, fmt.Errorf("the %s is not base64: %w", block.Type, err)
	}
	block.Payload = event.NewPayload(data)
	return block, nil
}

// Blocks converts a whole message.
func Blocks(contents []Content) ([]event.Block, error) {
	blocks := make([]event.Block, len(contents))
	for i, c := range contents {
		var err error
		blocks[i], err = c.Block()
		if err != nil {
			return nil, fmt.Errorf("block %d: %w", i+1, err)
		}
	}
	return blocks, nil
}
