package event

// MessageEdited replaces the text of a queued message. The message keeps its
// place, its type and its attachments.
type MessageEdited struct {
	Message ID     `json:"message"`
	Text    string `json:"text"`
	By      Actor  `json:"by"`
}

// WithText returns a message with a new text, followed by its old attachments.
func WithText(blocks []Block, text string) []Block {
	var edited []Block
	if text != "" {
		edited = Text(text)
	}
	for _, b := range blocks {
		if b.Type != BlockText {
			edited = append(edited, b)
		}
	}
	return edited
}
