package event

import (
	"crypto/sha256"
	"encoding/hex"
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
func Payloads(data Data) []*Payload {
	var all []*Payload
	add := func(payloads ...*Payload) {
		for _, p := range payloads {
			if p != nil {
				all = append(all, p)
			}
		}
	}
	addBlocks := func(blocks []Block) {
		for _, b := range blocks {
			add(b.Payload)
		}
	}
	switch d := data.(type) {
	case *MessageAdmitted:
		addBlocks(d.Blocks)
	case *MessageImported:
		addBlocks(d.Blocks)
	case *ToolEnded:
		addBlocks(d.Images)
	case *StepStarted:
		add(d.System, d.Tools)
	case *FileChanged:
		add(d.Before.payloads()...)
		add(d.After.payloads()...)
	case *TraceRecorded:
		add(d.Frames)
	}
	return all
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
