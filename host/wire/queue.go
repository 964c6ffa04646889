package wire

import "taskhost/eventlog/event"

// EditQueued replaces the text of a queued message, which keeps its place, its
// type and its attachments. It fails as [NotFound] once the message has left the queue.
var EditQueued = Method[EditRequest, None]{"queue.edit", Drive}

// EditRequest gives a message's new text. For a shell message that is the command, without a "!".
type EditRequest struct {
	Task    event.ID `json:"task"`
	Message event.ID `json:"message"`
	Text    string   `json:"text"`
}
