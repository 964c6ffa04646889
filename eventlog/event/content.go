package event

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// Payload refers to bytes that are stored once, by hash.
type Payload struct {
	Hash string `json:"hash"` // SHA-256, in hex
	Size int64  `json:"size"`
	// Data holds the bytes on their way into the log. Appending the event
	// stores them and clears this field; readers fetch them by Hash.
	Data []byte `json:"data,omitempty"`
}

// NewPayload wraps data for an event.
func NewPayload(data []byte) *Payload {
	if data == nil {
		data = []byte{}
	}
	return &Payload{Hash: Hash(data), Size: int64(len(data)), Data: data}
}

// Hash returns the name under which data is stored.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Payloads lists the payloads that an event refers to.
func Payloads(data Data) (all []*Payload) {
	var blocks []Block
	switch d := data.(type) {
	case *MessageAdmitted:
		blocks = d.Blocks
	case *MessageImported:
		blocks = d.Blocks
	case *ToolEnded:
		blocks = d.Images
	case *StepStarted:
		all = append(all, d.System, d.Tools)
	case *FileChanged:
		all = append(d.Before.payloads(), d.After.payloads()...)
	case *TraceRecorded:
		all = append(all, d.Frames)
	}
	for _, b := range blocks {
		all = append(all, b.Payload)
	}
	return slices.DeleteFunc(all, func(p *Payload) bool { return p == nil })
}

// BlockType says which fields of a [Block] are set.
type BlockType string

// The types of block.
const (
	BlockText     BlockType = "text"     // Text
	BlockImage    BlockType = "image"    // MIME, Payload, and perhaps Name
	BlockLink     BlockType = "link"     // URI and Name of something not included
	BlockResource BlockType = "resource" // URI, with Text, or with MIME and Payload
)

// Block is one part of a message.
type Block struct {
	Type    BlockType `json:"type"`
	Text    string    `json:"text,omitempty"`
	URI     string    `json:"uri,omitempty"`
	Name    string    `json:"name,omitempty"`
	MIME    string    `json:"mime,omitempty"`
	Payload *Payload  `json:"payload,omitempty"`
	// Mentioned says that the host attached the block, for an @path in the text.
	Mentioned bool `json:"mentioned,omitempty"`
}

// Text returns a message of one text block.
func Text(text string) []Block { return []Block{{Type: BlockText, Text: text}} }

// PlainText joins the text blocks of a message, leaving out attachments.
func PlainText(blocks []Block) string {
	var parts []string
	for _, b := range blocks {
		if b.Type == BlockText {
			parts = append(parts, b.Text)
		}
	}
	return strings.Join(parts, "\n")
}

// Actor says who did something. The host takes it from the connection.
type Actor struct {
	Client string `json:"client"` // "terminal", "desktop", "acp:zed", "host", ...
	PID    int    `json:"pid,omitempty"`
}

// ByAgent is the [Actor.Client] of what a task's external agent did by itself.
const ByAgent = "agent"
