package model

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // for image.Decode

	"taskhost/projections"
)

const (
	// maxPixels bounds the memory that scaling takes. It is above any camera's or screen's usual size.
	maxPixels   = 64 << 20
	jpegQuality = 85
)

// picture is an image as a request holds it.
type picture struct {
	mime   string
	base64 []byte // nil if the image is left out
	remark string // what the model is told of a change to it
}

// fit makes an image acceptable: no side above edge, not much above [projections.MaxImageBytes],
// and named as what it is. An edge of zero, or an image that cannot be decoded, leaves it as it is.
func fit(data []byte, mime string, edge int) picture {
	as := func(mime string, data []byte) picture {
		return picture{mime: mime, base64: base64.StdEncoding.AppendEncode([]byte{}, data)}
	}
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if edge == 0 || err != nil {
		return as(mime, data)
	}
	longest := max(size.Width, size.Height)
	if longest <= edge && len(data) <= projections.MaxImageBytes {
		return as("image/"+format, data)
	}
	if int64(size.Width)*int64(size.Height) > maxPixels {
		return picture{remark: fmt.Sprintf("[An image of %d×%d pixels, which is too large to be shown.]", size.Width, size.Height)}
	}
	original, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return as(mime, data)
	}
	shrink := func(side int) int { return max(1, side*min(edge, longest)/longest) }
	scaled := image.NewRGBA(image.Rect(0, 0, shrink(size.Width), shrink(size.Height)))
	draw.Draw(scaled, scaled.Rect, image.White, image.Point{}, draw.Src) // JPEG has no transparency.
	draw.BiLinear.Scale(scaled, scaled.Rect, original, original.Bounds(), draw.Over, nil)

	fitted := as(compress(scaled, format == "jpeg"))
	if longest > edge {
		fitted.remark = fmt.Sprintf("[The image is %d×%d pixels, and is shown scaled to %d×%d.]", size.Width, size.Height, scaled.Rect.Dx(), scaled.Rect.Dy())
	}
	return fitted
}

// compress prefers PNG, which keeps text sharp, unless the image is a photograph or would be too large.
func compress(img image.Image, photograph bool) (mime string, data []byte) {
	var out bytes.Buffer
	if !photograph && png.Encode(&out, img) == nil && out.Len() <= projections.MaxImageBytes {
		return "image/png", out.Bytes()
	}
	out.Reset()
	_ = jpeg.Encode(&out, img, &jpeg.Options{Quality: jpegQuality}) // It fails only for a side above 65,535 pixels.
	return "image/jpeg", out.Bytes()
}

// fitImages returns e with each image as the request may hold it. It does not alter e.
func (w *Writer) fitImages(e *projections.Entry, p *Params) *projections.Entry {
	if len(e.Images()) == 0 {
		return e
	}
	fitted := *e
	fitted.Calls, fitted.Pieces = nil, w.fitPieces(e.Pieces, p)
	for _, call := range e.Calls {
		pieces := w.fitPieces(call.Images, p)
		call.Images = nil
		for _, piece := range pieces {
			if piece.IsImage() {
				call.Images = append(call.Images, piece)
			} else {
				call.Output += "\n" + piece.Text
			}
		}
		fitted.Calls = append(fitted.Calls, call)
	}
	return &fitted
}

func (w *Writer) fitPieces(pieces []projections.Piece, p *Params) (fitted []projections.Piece) {
	for _, piece := range pieces {
		if !piece.IsImage() {
			fitted = append(fitted, piece)
			continue
		}
		shown := picture{remark: "[An image, which cannot be shown to you.]"}
		if !p.Traits.NoImages {
			shown = w.picture(piece, p.ImageEdge)
		}
		if shown.base64 != nil {
			piece.MIME = shown.mime
			fitted = append(fitted, piece)
		}
		if shown.remark != "" {
			fitted = append(fitted, projections.Piece{Text: shown.remark})
		}
	}
	return fitted
}

// picture returns an image in its fitted form, which it works out only once.
func (w *Writer) picture(piece projections.Piece, edge int) picture {
	hash := piece.Image.Hash
	fitted, known := w.known[hash]
	if !known {
		fitted = fit(w.read(piece), piece.MIME, edge)
	}
	if w.images == nil {
		w.images = map[string]picture{}
	}
	w.images[hash] = fitted
	return fitted
}
