package search

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"taskhost/host/safefile"
	"taskhost/host/utf16text"
	"taskhost/host/workspace/content"
)

// MaxFileSize is the largest file that is searched.
const MaxFileSize = 64 << 20

var errTooLarge = errors.New("too large")

// Query says what to find in files.
type Query struct {
	Pattern *Pattern
	// Limit is how many matching lines to find, or with FilesOnly how many files.
	Limit     int
	FilesOnly bool
	Context   int // lines around each match
	// Show turns a line into what is kept of it. It is called concurrently.
	Show func(line []byte) string
}

// Line is a match, or a line near one.
type Line struct {
	Number int
	Text   string
	Match  bool
}

// Hit is a file that matches.
type Hit struct {
	Name  string
	Lines []Line
	count int
}

// Found is the result of a search.
type Found struct {
	Hits []Hit
	More bool // the limit cut it short
	// Unsearched names the text files that are too large, and the files that could not be read.
	Unsearched []string
}

// Grep searches files below root. Binary files are passed over.
func Grep(ctx context.Context, root string, files []Entry, q Query) (Found, error) {
	// Workers take the files in order and finish each one. So a search that stops at its limit has covered the first files.
	var taken, total atomic.Int64
	var workers sync.WaitGroup
	var mu sync.Mutex
	hits := map[int]Hit{}
	var found Found
	for range min(runtime.GOMAXPROCS(0), 8, len(files)) {
		workers.Go(func() {
			s := q.Pattern.scanner()
			buffer := make([]byte, 0, 1<<20)
			for total.Load() <= int64(q.Limit) && ctx.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= len(files) {
					return
				} else if !files[i].Regular {
					continue
				}
				var err error
				buffer, err = readText(root+string(filepath.Separator)+files[i].Name, buffer[:0])
				hit := q.collect(ctx, s, q.Pattern.plain(buffer))
				mu.Lock()
				hit.Name = files[i].Name
				if hit.count > 0 {
					hits[i] = hit
				} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
					found.Unsearched = append(found.Unsearched, hit.Name)
				}
				mu.Unlock()
				total.Add(int64(hit.count))
			}
		})
	}
	workers.Wait()

	room := q.Limit
	for i := 0; i < len(files) && room > 0; i++ {
		if hit, ok := hits[i]; ok {
			hit.Lines = firstMatches(hit.Lines, room, q.Context)
			found.Hits, room = append(found.Hits, hit), room-hit.count
		}
	}
	found.More = total.Load() > int64(q.Limit)
	slices.Sort(found.Unsearched)
	return found, ctx.Err()
}

// plain returns a file's content in the form that the pattern is matched against.
func (p *Pattern) plain(data []byte) []byte {
	data = bytes.TrimPrefix(utf16text.Decode(data), []byte("\uFEFF"))
	if p.spanning != nil && bytes.Contains(data, []byte("\r\n")) {
		return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data
}

// firstMatches cuts lines off after n matches and the context of the last.
func firstMatches(lines []Line, n, context int) []Line {
	last := 0
	for i, line := range lines {
		switch {
		case n == 0 && (line.Match || line.Number > last+context):
			return lines[:i]
		case line.Match:
			n, last = n-1, line.Number
		}
	}
	return lines
}

// collect finds one match more than the limit, which shows that there are more.
func (q Query) collect(ctx context.Context, s *scanner, data []byte) (hit Hit) {
	at, number := 0, 1 // the first line that is not yet in hit
	keep := func(match bool) {
		var line []byte
		line, at = lineAt(data, at)
		hit.Lines = append(hit.Lines, Line{number, q.Show(line), match})
		number++
	}
	trail := func(end int) {
		for i := 0; i < q.Context && at < end && len(hit.Lines) > 0; i++ {
			keep(false)
		}
	}
	for start := range s.matches(data, func() bool { return ctx.Err() != nil }) {
		hit.count++
		if q.FilesOnly {
			break
		}
		trail(start)
		lead := start
		for i := 0; i < q.Context && lead > at; i++ {
			lead = 1 + bytes.LastIndexByte(data[:lead-1], '\n')
		}
		at, number = lead, number+bytes.Count(data[at:lead], []byte("\n"))
		for at < start {
			keep(false)
		}
		keep(true)
		if hit.count > q.Limit {
			break
		}
	}
	trail(len(data))
	return hit
}

// readText fills buffer with a file, or leaves it empty if that is binary or fails.
func readText(path string, buffer []byte) ([]byte, error) {
	file, err := safefile.OpenNoFollow(path)
	if err != nil {
		return buffer, err
	}
	defer func() { _ = file.Close() }()
	for chunk := 64 << 10; ; chunk *= 2 {
		buffer = slices.Grow(buffer, min(chunk, MaxFileSize+1-len(buffer)))
		space := buffer[len(buffer):min(len(buffer)+chunk, cap(buffer))]
		n, err := file.Read(space)
		buffer = buffer[:len(buffer)+n]
		switch {
		case errors.Is(err, io.EOF):
			return buffer, nil
		case err != nil || len(buffer)-n < 8000 && content.IsBinary(buffer) && utf16text.Detect(buffer) == nil:
			return buffer[:0], err
		case len(buffer) > MaxFileSize:
			return buffer[:0], errTooLarge
		}
		chunk = min(chunk, MaxFileSize)
	}
}
