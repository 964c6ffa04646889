package wire

import (
	"cmp"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// The methods that help a person to write a message.
var (
	FindFiles = Method[FindFilesRequest, FindFilesResult]{"folder.find_files", Observe}
	Commands  = Method[CommandsRequest, CommandsResult]{"task.commands", Observe}
	Prompts   = Method[PromptsRequest, PromptsResult]{"history.prompts", Observe}
)

// TaskVariable holds the id of a task in the environment of the commands that it runs.
const TaskVariable = "TASKHOST_TASK"

// Place is a task's folder or, with no Task, a folder in which a task could start.
type Place struct {
	Task   event.ID `json:"task,omitzero"`
	Folder string   `json:"folder,omitempty"` // absolute; the connection's if empty
}

// FindFilesRequest looks for the files whose paths have the letters of Query, in order.
type FindFilesRequest struct {
	Place
	Query string `json:"query,omitempty"`
	Limit int    `json:"limit,omitempty"` // 100 if zero
}

// FindFilesResult holds paths from the folder, the best match first. Ignored files are left out.
type FindFilesResult struct {
	Paths []string `json:"paths"`
}

// CommandsRequest asks for the slash commands that a prompt with these options could use.
type CommandsRequest struct {
	Place
	Options event.Options `json:"options,omitzero"`
}

// CommandsResult is empty for an external agent that has not yet said what it offers.
type CommandsResult struct {
	Commands []event.Command `json:"commands"`
}

// PromptsRequest asks for what people last sent to the tasks of a project.
type PromptsRequest struct {
	Project string `json:"project"`
	Limit   int    `json:"limit,omitempty"` // 100 if zero
}

// PromptsResult holds the messages as they would be typed, newest first and each once.
type PromptsResult struct {
	Prompts []string `json:"prompts"`
}

// SetTyped makes the message from what a person typed, and its attachments. A request that
// is a steer stays one, unless the text is a command. See [projections.ParseTyped].
func (r *SendRequest) SetTyped(typed string, attachments []event.Block) {
	typ, text := projections.ParseTyped(typed)
	if typ == event.MessagePrompt {
		r.Type, r.Mentions = cmp.Or(r.Type, typ), projections.Mentions(text)
	} else {
		r.Type = typ
	}
	r.SetText(text, attachments)
}

// SetText makes the message's blocks from its text, which is left out if it is blank, and its attachments.
func (r *SendRequest) SetText(text string, attachments []event.Block) {
	r.Blocks = attachments
	if strings.TrimSpace(text) != "" {
		r.Blocks = append(event.Text(text), attachments...)
	}
}

// Link returns a block that names the file at an absolute path, without its content.
func Link(path string) event.Block {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	return event.Block{Type: event.BlockLink, Name: filepath.Base(path), URI: uri.String()}
}

// Attachment returns the content of the file at an absolute path as a block: an image, a text, or other bytes.
func Attachment(path string, data []byte) event.Block {
	b := Link(path)
	b.Type, b.MIME = event.BlockResource, http.DetectContentType(data)
	switch {
	case utf8.Valid(data) && b.MIME != "application/pdf" && b.MIME != "application/octet-stream":
		b.MIME, b.Text = "", strings.TrimPrefix(string(data), "\ufeff")
	case strings.HasPrefix(b.MIME, "image/"):
		b.Type, b.URI, b.Payload = event.BlockImage, "", event.NewPayload(data)
	default:
		b.Payload = event.NewPayload(data)
	}
	return b
}
