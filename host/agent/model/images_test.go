package model

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/gif"
	"image/png"
	"math/rand/v2"
	"testing"

	"taskhost/projections"
)

func TestAnImageIsFitted(t *testing.T) {
	var small, noisy, wide bytes.Buffer
	noise := image.NewGray(image.Rect(0, 0, 1100, 1000))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	if png.Encode(&small, image.NewGray(image.Rect(0, 0, 9, 9))) != nil || png.Encode(&noisy, noise) != nil ||
		gif.Encode(&wide, image.NewGray(image.Rect(0, 0, 9000, 1)), nil) != nil {
		t.Fatal("cannot make the images")
	}
	for name, c := range map[string]struct {
		data []byte
		mime string
		size image.Point
	}{
		"wrongly named": {small.Bytes(), "image/png", image.Pt(9, 9)},
		"too heavy":     {noisy.Bytes(), "image/jpeg", image.Pt(1100, 1000)},
		"too wide":      {wide.Bytes(), "image/png", image.Pt(MaxImageEdge, 1)},
	} {
		fitted := fit(c.data, "image/webp", MaxImageEdge)
		data, _ := base64.StdEncoding.AppendDecode(nil, fitted.base64)
		size, format, err := image.DecodeConfig(bytes.NewReader(data))
		if fitted.mime != c.mime || "image/"+format != c.mime || image.Pt(size.Width, size.Height) != c.size || len(data) > projections.MaxImageBytes {
			t.Errorf("%s: %d bytes of %s, named %s, %d×%d, %v", name, len(data), format, fitted.mime, size.Width, size.Height, err)
		}
	}
	// A few bytes can claim a size that would take gigabytes to decode.
	if huge := fit([]byte("GIF89a\xff\xff\xff\xff\x00\x00\x00"), "image/gif", MaxImageEdge); huge.base64 != nil || huge.remark == "" {
		t.Errorf("a huge image gives %+v", huge)
	}
}
