package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/permission"
	"taskhost/host/secret"
	"taskhost/host/utf16text"
	"taskhost/host/workspace/content"
	"taskhost/host/workspace/files"
)

const (
	readLines = 2000
	maxLine   = 4000 // bytes of one line that read shows
	lineCut   = " [… line cut]"
	// pageBytes leaves room in a result for a last line and a note.
	pageBytes = MaxResult - 2*maxLine
	// maxImage is 5 MiB once in base64, the lowest of the providers' limits.
	maxImage = 5 << 20 / 4 * 3
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

type readArgs struct {
	Path   string `json:"path"`
	Offset count  `json:"offset"`
	Limit  count  `json:"limit"`
}

func (b *Box) read(args readArgs) (Action, error) {
	f, err := b.Locate(args.Path)
	if err != nil {
		return Action{}, err
	}
	detail := describeFile("Read", "read", f)
	detail.Locations[0].Line = int(args.Offset)
	return Action{ToolDetail: detail, Need: permission.Need{Read: f}, Run: func(ctx context.Context, _ string) (Result, error) {
		first, limit := max(1, int(args.Offset)), cmp.Or(int(args.Limit), readLines)
		result, err := b.show(ctx, f, first, limit)
		if !errors.Is(err, fs.ErrNotExist) {
			return result, err
		}
		meant := b.lookalike(f)
		if meant == nil {
			return Result{}, b.missing(f)
		}
		result, err = b.show(ctx, meant, first, limit)
		result.Output = fmt.Sprintf("[The file's exact name is %+q.]\n%s", meant.Name, result.Output)
		return result, err
	}}, nil
}

func (b *Box) show(ctx context.Context, f *files.File, first, limit int) (Result, error) {
	b.RefreshSecrets(f.Path)
	file, info, err := f.Open()
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = file.Close() }()
	if info.IsDir() {
		return showFolder(file, limit)
	}
	hash := sha256.New()
	in := bufio.NewReaderSize(io.TeeReader(asUTF8(file), hash), 64<<10)
	start, _ := in.Peek(8000) // an error comes again with the next read
	if mime := http.DetectContentType(start); slices.Contains(imageTypes, mime) {
		return image(f, mime, in)
	} else if content.IsBinary(start) {
		return Result{}, notText(f)
	}
	if bytes.HasPrefix(start, []byte(bom)) {
		_, _ = in.Discard(len(bom))
	}
	text, err := page(ctx, in, b.Mask(), first, limit)
	if err == nil && info.Size() <= files.MaxSize {
		if _, err = io.Copy(io.Discard, in); err == nil {
			b.see(f, hex.EncodeToString(hash.Sum(nil)))
		}
	}
	return Result{Output: text}, files.Error(f.Name, err)
}

// asUTF8 decodes a UTF-16 file as it is read, and leaves any other as it is.
func asUTF8(file *os.File) io.Reader {
	var mark [2]byte
	n, _ := file.ReadAt(mark[:], 0) // an error comes again with the next read
	if encoding := utf16text.Detect(mark[:n]); encoding != nil {
		return encoding.NewDecoder().Reader(file)
	}
	return file
}

// page numbers up to limit lines from line first, in memory that does not grow with the file.
func page(ctx context.Context, in *bufio.Reader, mask secret.Mask, first, limit int) (string, error) {
	var out strings.Builder
	for number := 1; ; number++ {
		line, more, err := in.ReadLine()
		switch {
		case errors.Is(err, io.EOF) && number == 1:
			return "(empty file)", nil
		case errors.Is(err, io.EOF) && number <= first:
			return "", fmt.Errorf("offset %d is past the last line, %d", first, number-1)
		case errors.Is(err, io.EOF):
			return out.String(), nil
		case number-first >= limit || out.Len() > pageBytes:
			return out.String() + fmt.Sprintf("[More follows: read on with offset %d.]", number), nil
		case number >= first:
			fmt.Fprintf(&out, "%d\t%s\n", number, shorten(mask.Bytes(line), maxLine))
		}
		for more && err == nil && ctx.Err() == nil {
			_, more, err = in.ReadLine()
		}
		if err = cmp.Or(err, ctx.Err()); err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
	}
}

// shorten cuts a line, which must already be masked: half a key would not be recognised.
func shorten(line []byte, limit int) string {
	if len(line) > limit {
		return validText(cut(line, limit)) + lineCut
	}
	return validText(line)
}

func image(f *files.File, mime string, in io.Reader) (Result, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxImage+1))
	if err != nil {
		return Result{}, files.Error(f.Name, err)
	}
	if len(data) > maxImage {
		return Result{}, fmt.Errorf("%s is over the limit of %d KiB for an image; read a smaller copy", f.Name, maxImage>>10)
	}
	block := event.Block{Type: event.BlockImage, Name: filepath.Base(f.Path), MIME: mime, Payload: event.NewPayload(data)}
	return Result{Output: fmt.Sprintf("%s (%s, %d bytes)", f.Name, mime, len(data)), Images: []event.Block{block}}, nil
}

func showFolder(folder *os.File, limit int) (Result, error) {
	entries, err := folder.ReadDir(-1)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
		if entry.IsDir() {
			names[i] += "/"
		}
	}
	slices.Sort(names)
	if len(names) > limit {
		names = append(names[:limit], fmt.Sprintf("[%d more: use glob.]", len(names)-limit))
	}
	return Result{Output: cmp.Or(strings.Join(names, "\n"), "(empty folder)")}, err
}
