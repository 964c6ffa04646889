package term

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Item is a line of a [List]. Its texts need not be safe; the list makes them so.
type Item struct {
	Value string // what choosing it means; unique in its list
	Cells []Cell
	Also  string // what a filter matches besides the cells
}

func (item Item) texts() (texts []string) {
	for _, cell := range item.Cells {
		texts = append(texts, cell.Text)
	}
	return texts
}

// List is a few lines of which one is selected.
type List struct {
	items []Item
	at    int
	moved bool // the selection was chosen, and is not just the first item
}

// Set replaces the items. A selection that the person made stays on its item, wherever that now is.
func (l *List) Set(items []Item) {
	selected, _ := l.Selected()
	l.items, l.at = items, 0
	if l.moved {
		l.Select(selected.Value)
	}
}

// Select moves to the item with a value, or to the first if there is none.
func (l *List) Select(value string) {
	l.at, l.moved = max(slices.IndexFunc(l.items, func(item Item) bool { return item.Value == value }), 0), true
}

// Selected returns the selected item, unless the list is empty.
func (l *List) Selected() (Item, bool) {
	if len(l.items) == 0 {
		return Item{}, false
	}
	return l.items[l.at], true
}

// Move handles a key that moves the selection, and reports whether it was one.
func (l *List) Move(key Key) bool {
	const page = 10
	count := max(len(l.items), 1)
	switch key.Name {
	case "up", "ctrl+p":
		l.at = (l.at + count - 1) % count
	case "down", "ctrl+n":
		l.at = (l.at + 1) % count
	case "pgup":
		l.at = max(l.at-page, 0)
	case "pgdown":
		l.at = min(l.at+page, count-1)
	default:
		return false
	}
	l.moved = true
	return true
}

// Lines draws at most rows of the items around the selected one, in columns.
func (l *List) Lines(s *Screen, rows int) (lines []string) {
	first := max(min(l.at-rows/2, len(l.items)-rows), 0)
	shown := l.items[first:min(first+rows, len(l.items))]
	widths := map[int]int{}
	for _, item := range shown {
		for column, cell := range item.Cells {
			widths[column] = max(widths[column], Width(Line(cell.Text)))
		}
	}
	for i, item := range shown {
		line := "  "
		if first+i == l.at {
			line = s.Cyan("▸ ")
		}
		for column, cell := range item.Cells {
			text := Line(cell.Text)
			padding := strings.Repeat(" ", widths[column]-Width(text)+2)
			if cell.Paint != nil {
				text = cell.Paint(text)
			} else if first+i == l.at {
				text = s.Cyan(text)
			}
			line += text + padding
		}
		lines = append(lines, s.Fit(strings.TrimRight(line, " ")))
	}
	if len(shown) < len(l.items) {
		lines = append(lines, s.Dim(fmt.Sprintf("  %d of %d", l.at+1, len(l.items))))
	}
	return lines
}

// Picker is a list with a filter. It shows the items that hold every word that was typed.
type Picker struct {
	List
	title, action string
	all           []Item
	filter        *Editor
}

// NewPicker returns a picker. Action says what Enter does to an item, as in "opens it".
func NewPicker(title, action string, items []Item) *Picker {
	p := &Picker{title: title, action: action, filter: NewEditor()}
	p.Offer(items)
	return p
}

// Offer replaces the items to pick from. Those that start with the filter come first.
func (p *Picker) Offer(items []Item) {
	p.all = items
	filter := strings.ToLower(p.filter.Text())
	var starting, others []Item
	for _, item := range items {
		text := strings.ToLower(strings.Join(append(item.texts(), item.Also), " "))
		if strings.HasPrefix(text, filter) {
			starting = append(starting, item)
		} else if !slices.ContainsFunc(strings.Fields(filter), func(word string) bool { return !strings.Contains(text, word) }) {
			others = append(others, item)
		}
	}
	p.Set(append(starting, others...))
}

// Key moves the selection or edits the filter. When the person is done, it
// returns their choice, or nil if they went back.
func (p *Picker) Key(key Key) (choice *Item, done bool) {
	switch item, found := p.Selected(); {
	case key.Is("esc", "ctrl+c"):
		return nil, true
	case key.Name == KeyLine:
		if n, err := strconv.Atoi(strings.TrimSpace(key.Text)); err == nil && 1 <= n && n <= len(p.items) {
			return &p.items[n-1], true
		}
		return nil, true
	case key.Name == "enter":
		return &item, found
	case !p.Move(key):
		p.filter.Key(key)
		p.moved = false
		p.Offer(p.all)
	}
	return nil, false
}

// Numbered lists the first items, for a terminal that has no live region.
func (p *Picker) Numbered(s *Screen) []string {
	lines := s.paragraph("", plain, p.title)
	for i, item := range p.items[:min(len(p.items), 30)] {
		lines = append(lines, fmt.Sprintf("  %d. %s", i+1, Line(Join(item.texts()...))))
	}
	return append(lines, "Type a number, or nothing to go back")
}

// Frame draws the picker.
func (p *Picker) Frame(s *Screen) Frame {
	frame := Lines(s.paragraph("", s.Bold, p.title)...)
	frame.Add(p.filter.Frame(s, "type to filter"))
	frame.Add(Lines(p.Lines(s, max(min(s.Height()-len(frame.Lines)-4, 12), 1))...))
	if len(p.items) == 0 {
		frame.Add(Lines(s.Dim("  nothing")))
	}
	frame.Add(Lines(s.Fit(s.Dim("  enter " + p.action + " · esc goes back"))))
	return frame
}
