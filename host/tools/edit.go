package tools

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/content"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

type editArgs struct {
	Path       string  `json:"path"`
	OldText    string  `json:"old_text"`
	NewText    *string `json:"new_text"`
	ReplaceAll bool    `json:"replace_all"`
}

func (b *Box) edit(args editArgs) (Action, error) {
	switch {
	case args.OldText == "":
		return Action{}, required("old_text")
	case args.NewText == nil:
		return Action{}, required("new_text")
	case args.OldText == *args.NewText:
		return Action{}, errors.New("old_text and new_text are the same")
	}
	asked := event.Diff{Old: &args.OldText, New: *args.NewText}
	return b.rewrite("Edit", args.Path, asked, func(f *files.File, was textVersion) ([]byte, string, error) {
		switch {
		case !was.Exists():
			return nil, "", fmt.Errorf("%w\nTo create it, use write", b.missing(f))
		case content.IsBinary(was.Data):
			return nil, "", notText(f)
		}
		from, to := b.unmask(was, args.OldText), b.unmask(was, *args.NewText)
		report, all := "Edited "+f.Name+".", args.ReplaceAll
		view := strings.TrimPrefix(toLF(string(was.Data)), bom)
		if !strings.Contains(view, toLF(from)) && !bytes.Contains(was.Data, []byte(from)) {
			var err error
			from, to, err = reindent(view, toLF(from), toLF(to))
			if err != nil {
				return nil, "", fmt.Errorf("%s: %w", f.Name, err)
			}
			all = false
			report += " Its indentation differs from old_text's, so new_text was indented like the file."
		}
		text, n, err := substitute(string(was.Data), from, to, all)
		if err != nil {
			return nil, "", fmt.Errorf("%s: %w", f.Name, err)
		}
		if n > 1 {
			report = fmt.Sprintf("Edited %s in %d places.", f.Name, n)
		}
		return []byte(text), report, nil
	})
}

// substitute replaces from by to, and says in how many places. Their newlines match
// either line ending, unless from has a carriage return and occurs exactly as it is.
// Where from and to are the same, the text keeps its own bytes.
func substitute(text, from, to string, all bool) (string, int, error) {
	view := text
	if !strings.Contains(from, "\r") || !strings.Contains(text, from) {
		view, from, to = toLF(text), toLF(from), toLF(to)
	}
	first := strings.Index(view, from)
	if first < 0 {
		return "", 0, notFound(view, from)
	}
	if next := strings.Index(view[first+1:], from); next >= 0 && !all {
		return "", 0, fmt.Errorf("old_text is ambiguous: it matches more than once, first at lines %d and %d; "+
			"include more of the text around it, or set replace_all", lineAt(view, first), lineAt(view, first+1+next))
	}
	n := strings.Count(view, from)
	if len(text)+n*(len(to)-len(from)) > files.MaxSize {
		return "", 0, fmt.Errorf("the result would be over %d MiB", files.MaxSize>>20)
	}

	same, sameEnd := projections.CommonEnds(from, to)
	insert := to[same : len(to)-sameEnd]
	var out strings.Builder
	at := offsets{text: text, folded: len(view) != len(text)}
	copied, searched := 0, 0
	for range n {
		match := searched + strings.Index(view[searched:], from)
		searched = match + len(from)
		start := at.advance(match + same)
		out.WriteString(text[copied:start])
		if at.onCRLF() {
			out.WriteString(strings.ReplaceAll(insert, "\n", "\r\n"))
		} else {
			out.WriteString(insert)
		}
		copied = at.advance(searched - sameEnd)
	}
	return out.String() + text[copied:], n, nil
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// offsets maps positions in a view of a text, in which each CRLF is an LF, back to the text. The positions must not decrease.
type offsets struct {
	text      string
	folded    bool
	view, raw int
	lineEnd   int // just past the newline that onCRLF last found
	crlf      bool
}

func (o *offsets) advance(view int) int {
	for ; o.view < view; o.view, o.raw = o.view+1, o.raw+1 {
		if o.folded && strings.HasPrefix(o.text[o.raw:], "\r\n") {
			o.raw++
		}
	}
	return o.raw
}

// onCRLF reports whether the current line ends in CRLF. For a last line with no ending, it goes by the line before.
func (o *offsets) onCRLF() bool {
	if o.folded && o.raw >= o.lineEnd {
		newline := o.raw + strings.IndexByte(o.text[o.raw:], '\n')
		o.lineEnd = newline + 1
		if newline < o.raw {
			newline, o.lineEnd = strings.LastIndexByte(o.text, '\n'), len(o.text)+1
		}
		o.crlf = newline > 0 && o.text[newline-1] == '\r'
	}
	return o.crlf
}

// notFound returns the error for old text that is not in a file. It names the cause if it can tell.
func notFound(text, from string) error {
	if strings.Contains(from, replacement) && !utf8.ValidString(text) {
		return fmt.Errorf("old_text has %s, which stands for bytes that are not UTF-8; edit around them", replacement)
	}
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	if loose := squeeze(from); loose != "" && len(text) < 1<<20 && strings.Contains(squeeze(text), loose) {
		return errOtherIndentation
	}
	return errors.New("old_text was not found; read the file and copy the text exactly, without the line numbers")
}
