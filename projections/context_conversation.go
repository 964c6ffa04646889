package projections

import (
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
)

// The bounds on the images that a model is shown.
const (
	// ComputerTools begins the name of every tool whose images are screenshots.
	ComputerTools = "mcp__computer__"

	// MaxImageBytes is the size above which an image is compressed before it is sent.
	MaxImageBytes = 1 << 20
	// maxShownBytes bounds the tools' images of one kind, so that a request stays within Anthropic's 32 MB.
	maxShownBytes = 10 << 20
	imageSize     = 6000 // an image costs about as many tokens as this much text
)

// imageLimit says that once more than most images are shown, all but the newest few are taken away. Taking one away
// alters an old entry, and the provider then reads the whole conversation again at full price. So it is done seldom.
type imageLimit struct{ most, few int }

var screenshotLimit, toolImageLimit = imageLimit{most: 30, few: 3}, imageLimit{most: 40, few: 10}

// Entry is one reply of the model, the results of its calls, and what the person
// said next. It is never altered, so two pointers to one Entry have the same content.
type Entry struct {
	Text  string
	Calls []Call
	Carry json.RawMessage // what the provider needs handed back with the reply

	Pieces []Piece // the person's
}

// Replied reports whether e has a reply, which only the first entry lacks.
func (e *Entry) Replied() bool { return e.Text != "" || len(e.Calls) > 0 }

// Answered reports whether anything follows the reply, which only the last entry may lack.
func (e *Entry) Answered() bool { return len(e.Calls) > 0 || len(e.Pieces) > 0 }

// Images returns the images of e, oldest first.
func (e *Entry) Images() (images []Piece) {
	for _, call := range e.Calls {
		images = append(images, call.Images...)
	}
	for _, p := range e.Pieces {
		if p.IsImage() {
			images = append(images, p)
		}
	}
	return images
}

// Piece is text or an image.
type Piece struct {
	Text  string
	MIME  string
	Image *event.Payload
	Part  event.Part // where an image comes from

	sent bool // it is part of a person's message, and not a note about what happened
}

// IsImage reports whether p is an image and not text.
func (p Piece) IsImage() bool { return p.Image != nil }

// Call is a tool call together with its one result.
type Call struct {
	ID, Name, Input string
	Output          string
	Images          []Piece
	Failed          bool
}

// Result returns the output followed by the images.
func (c Call) Result() []Piece { return append([]Piece{{Text: c.Output}}, c.Images...) }

// conversation is a list of entries. Adding to it takes no longer as it grows.
type conversation struct {
	entries []*Entry
	size    int // in bytes of text
	// The tools' images that are still shown, oldest first.
	screenshots, others []toolImage
}

type toolImage struct {
	entry, call int
	first       bool  // of its call
	bytes       int64 // as it is sent
}

// last returns the newest entry, or an empty one.
func (v *conversation) last() Entry {
	if len(v.entries) == 0 {
		return Entry{}
	}
	return *v.entries[len(v.entries)-1]
}

// note adds text on the person's side.
func (v *conversation) note(text string) { v.show(Piece{Text: text}) }

func (v *conversation) show(pieces ...Piece) {
	for _, p := range pieces {
		v.size += len(p.Text)
		if p.IsImage() {
			v.size += imageSize
		}
	}
	last := v.last()
	last.Pieces = append(last.Pieces, pieces...)
	v.entries = append(v.entries[:max(0, len(v.entries)-1)], &last)
}

// say adds a reply. If nothing has answered the previous reply, the two become one.
func (v *conversation) say(reply Entry) {
	if last := v.last(); len(v.entries) == 0 {
		v.note("[The conversation begins with your reply.]")
	} else if !last.Answered() {
		reply.Text = strings.TrimRight(last.Text+"\n\n"+reply.Text, "\n")
		v.entries, v.size = v.entries[:len(v.entries)-1], v.size-len(last.Text)
	}
	v.entries, v.size = append(v.entries, &reply), v.size+len(reply.Text)
	for i, call := range reply.Calls {
		v.size += len(call.Input) + len(call.Output) + len(call.Images)*imageSize
		shown, limit := &v.others, toolImageLimit
		if strings.HasPrefix(call.Name, ComputerTools) {
			shown, limit = &v.screenshots, screenshotLimit
		}
		for j, image := range call.Images {
			*shown = append(*shown, toolImage{len(v.entries) - 1, i, j == 0, min(image.Image.Size, MaxImageBytes)})
		}
		if len(call.Images) > 0 {
			*shown = v.prune(*shown, limit)
		}
	}
}

// prune takes away the older of these images if they are over their limit, and returns the rest.
func (v *conversation) prune(shown []toolImage, limit imageLimit) []toolImage {
	var bytes int64
	for _, image := range shown {
		bytes += image.bytes
	}
	if len(shown) <= limit.most && bytes <= maxShownBytes {
		return shown
	}
	for len(shown) > limit.few || bytes > maxShownBytes/2 {
		v.drop(shown[0])
		shown, bytes = shown[1:], bytes-shown[0].bytes
	}
	return shown
}

// drop takes away the oldest image of a call.
func (v *conversation) drop(image toolImage) {
	const remark = "\n[An older image is no longer shown.]"
	e := *v.entries[image.entry]
	e.Calls = slices.Clone(e.Calls)
	call := &e.Calls[image.call]
	call.Images, v.size = call.Images[1:], v.size-imageSize
	if image.first {
		call.Output, v.size = call.Output+remark, v.size+len(remark)
	}
	v.entries[image.entry] = &e
}
