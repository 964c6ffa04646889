package desktop

import (
	"context"
	"io"
	"net/http"
	"slices"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

// maxDraftBytes bounds the images held for drafts. The oldest go first.
const maxDraftBytes = 4 * wire.MaxMessageBytes

// attachments holds the images of drafts, which the page then names by hash.
type attachments struct {
	mu     sync.Mutex
	images []*event.Payload // newest first
}

func (a *attachments) put(image *event.Payload) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var size int64
	a.images = slices.DeleteFunc(a.images, func(held *event.Payload) bool { return held.Hash == image.Hash })
	a.images = slices.DeleteFunc(slices.Insert(a.images, 0, image), func(held *event.Payload) bool {
		size += held.Size
		return size > maxDraftBytes
	})
}

func (a *attachments) get(hash string) *event.Payload {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := slices.IndexFunc(a.images, func(held *event.Payload) bool { return held.Hash == hash }); i >= 0 {
		return a.images[i]
	}
	return nil
}

// imageType returns the type of an image that every model takes and that can hold no script.
func imageType(data []byte) (string, error) {
	switch mime := http.DetectContentType(data); mime {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return mime, nil
	}
	return "", wire.Errorf(wire.Invalid, "that is not a PNG, JPEG, GIF or WebP image")
}

func (d *Desktop) upload(w http.ResponseWriter, r *http.Request) (any, error) {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, wire.MaxMessageBytes))
	if err != nil {
		return nil, err
	}
	mime, err := imageType(data)
	if err != nil {
		return nil, err
	}
	image := event.NewPayload(data)
	d.images.put(image)
	return event.Block{Type: event.BlockImage, MIME: mime, Payload: &event.Payload{Hash: image.Hash, Size: image.Size}}, nil
}

// payload finds bytes among the drafts' images, or else in a task.
func (d *Desktop) payload(ctx context.Context, c *client.Client, task event.ID, hash string) (*event.Payload, error) {
	if image := d.images.get(hash); image != nil {
		return image, nil
	} else if task.IsZero() {
		return nil, wire.Errorf(wire.NotFound, "an image of this draft is no longer held; remove it and attach it again")
	}
	payload, err := client.Call(ctx, c, wire.GetPayload, wire.PayloadRequest{Task: task, Hash: hash})
	return &payload, err
}

func (d *Desktop) image(w http.ResponseWriter, r *http.Request, c *client.Client, task event.ID) error {
	payload, err := d.payload(r.Context(), c, task, r.PathValue("hash"))
	if err != nil {
		return err
	}
	mime, err := imageType(payload.Data)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", mime)
	_, _ = w.Write(payload.Data)
	return nil
}
