package term

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/projections"
)

// Dialog asks a person a question. A permission request is one list of
// choices, and a form is asked one field at a time.
type Dialog struct {
	Question projections.Question

	screen  *Screen
	body    []string // what is being asked, until it moves to the transcript
	fields  []Field
	values  map[string]any
	at      int   // the index of the current field
	option  int   // the index of its selected option
	marked  []int // the options that are ticked, in a field that takes several
	editor  *Editor
	problem string
}

// NewDialog returns a dialog for an open question.
func NewDialog(screen *Screen, state *projections.State, q projections.Question) *Dialog {
	d := &Dialog{Question: q, screen: screen, body: Asked(screen, state, q), values: map[string]any{}, editor: NewEditor()}
	var err error
	if q.IsForm() {
		d.fields, err = Fields(q.Schema)
	}
	if len(d.fields) == 0 {
		// With no fields to fill in, the dialog has one list, and each option is a complete answer.
		var options []Option
		for _, c := range q.Choices {
			options = append(options, Option{&event.Answer{Choice: c.ID}, c.Label})
		}
		if q.IsForm() {
			options = []Option{{&event.Answer{Values: json.RawMessage("{}")}, "Accept"}, {&event.Answer{Declined: true}, "Decline"}}
		}
		if err != nil {
			options, d.problem = options[1:], err.Error()
		}
		d.fields = []Field{{Options: options, Required: true}}
	}
	d.enter(0)
	// "Allow once" is selected first, so that a bare Enter never makes a standing grant.
	d.option = max(d.option, slices.IndexFunc(q.Choices, func(c event.Choice) bool { return c.Type == event.AllowOnce }))
	return d
}

// Asked returns the text of a question, followed by everything that a yes would allow.
func Asked(s *Screen, state *projections.State, q projections.Question) []string {
	lines := s.paragraph(s.Yellow("? "), s.Bold, q.Text)
	row := state.Call(q.Call)
	if row == nil || q.IsForm() {
		return lines
	}
	tool := row.Tool
	if len(tool.Diffs) == 0 && !strings.Contains(q.Text, tool.Title) {
		lines = append(lines, s.paragraph("  ", plain, toolTitle(tool))...)
	}
	// For another program's tool, only the arguments say what it would do.
	if cmp.Or(tool.Category, "other") == "other" && !strings.Contains(q.Text, tool.Input) {
		lines = append(lines, s.arguments(tool)...)
	}
	diff := changes(s.Style, state.Folder, tool.Diffs)
	if d := tool.Diffs; len(d) == 1 && d[0].Old != nil && strings.Contains(q.Text, " "+relative(state.Folder, d[0].Path)+"?") {
		diff = diff[1:] // The question already names the file.
	}
	for _, line := range diff {
		lines = append(lines, "  "+line)
	}
	return lines
}

// enter moves to a field and selects its default.
func (d *Dialog) enter(field int) {
	d.at, d.option, d.marked = field, 0, nil
	d.editor.Reset()
	f := &d.fields[field]
	defaults, _ := f.Default.([]any)
	for i, o := range f.Options {
		same := func(value any) bool { return fmt.Sprint(value) == fmt.Sprint(o.Value) }
		if slices.ContainsFunc(defaults, same) {
			d.marked = append(d.marked, i)
		} else if same(f.Default) {
			d.option = i
		}
	}
}

// Stray reports whether a key is meant for something other than the dialog, as the start of a slash command is.
func (d *Dialog) Stray(key Key) bool {
	if key.Is("ctrl+l", "ctrl+o", "ctrl+t") {
		return true
	}
	return !d.Question.IsForm() && (key.Name == "shift+tab" || key.Is("/", "!") && d.editor.Text() == "")
}

// permissionKey handles a key at a permission request. Only Enter can allow, so
// that someone who starts typing a sentence approves nothing. A word that names
// a choice selects it, and any other text refuses, with that text as the reason.
func (d *Dialog) permissionKey(key Key) *event.Answer {
	choices := d.Question.Choices
	switch typed := d.editor.Full(); {
	case key.Name == KeyLine:
		return d.accept(reply(choices, key.Text))
	case key.Name == "esc":
		return d.accept(reply(choices, ""))
	case key.Is("enter", "ctrl+j") && typed != "":
		return d.accept(reply(choices, typed))
	case key.Is("enter", "ctrl+j"):
		return &event.Answer{Choice: choices[d.option].ID}
	case key.Is("up", "down", "ctrl+p", "ctrl+n"):
		d.editor.Reset()
		d.move(key)
	default:
		d.editor.Key(key)
		if answer, err := reply(choices, d.editor.Full()); err == nil && d.editor.Text() != "" {
			d.option = slices.IndexFunc(choices, func(c event.Choice) bool { return c.ID == answer.Choice })
		}
	}
	return nil
}

// reply reads what a person typed at a permission request.
func reply(choices []event.Choice, typed string) (*event.Answer, error) {
	typed = strings.TrimSpace(typed)
	if c, err := Choose(choices, typed); err == nil && typed != "" {
		return &event.Answer{Choice: c.ID}, nil
	}
	c, err := Choose(choices, "deny")
	return &event.Answer{Choice: c.ID, Reason: typed}, err
}

// Key handles input, and returns the answer once it is complete.
func (d *Dialog) Key(key Key) *event.Answer {
	f, enter := &d.fields[d.at], key.Is("enter", "ctrl+j")
	switch {
	case !d.Question.IsForm():
		return d.permissionKey(key)
	case key.Name == "esc", key.Name == KeyLine && key.Text == "/decline":
		return &event.Answer{Declined: true}
	case key.Name == KeyLine:
		return d.accept(f.Parse(key.Text))
	case key.Name == "shift+tab":
		d.enter(max(d.at-1, 0))
	case key.Name == "tab" && !f.Required:
		return d.accept(nil, nil)
	case len(f.Options) == 0 && key.Name != "enter":
		d.editor.Key(key)
	case len(f.Options) == 0:
		return d.accept(f.Parse(d.editor.Take()))
	case enter && f.Several():
		values := []any{}
		for _, i := range slices.Sorted(slices.Values(d.marked)) {
			values = append(values, f.Options[i].Value)
		}
		return d.accept(f.list(values))
	case enter:
		return d.accept(f.Options[d.option].Value, nil)
	default:
		d.move(key)
	}
	return nil
}

func (d *Dialog) move(key Key) {
	count := len(d.fields[d.at].Options)
	number, _ := strconv.Atoi(key.Name)
	switch {
	case key.Is("up", "ctrl+p"):
		d.option = (d.option + count - 1) % count
	case key.Is("down", "ctrl+n"):
		d.option = (d.option + 1) % count
	case 1 <= number && number <= count:
		d.option = number - 1
		fallthrough
	case key.Name == "space":
		if i := slices.Index(d.marked, d.option); i >= 0 {
			d.marked = slices.Delete(d.marked, i, i+1)
		} else {
			d.marked = append(d.marked, d.option)
		}
	}
}

// accept stores the value of the current field and moves on. After the last field it returns the answer.
func (d *Dialog) accept(value any, err error) *event.Answer {
	d.problem = ""
	if err != nil {
		d.problem = err.Error()
		return nil
	}
	if answer, whole := value.(*event.Answer); whole {
		return answer
	}
	if name := d.fields[d.at].Name; value == nil {
		delete(d.values, name)
	} else {
		d.values[name] = value
	}
	if d.at+1 < len(d.fields) {
		d.enter(d.at + 1)
		return nil
	}
	values, err := json.Marshal(d.values)
	if err != nil {
		return d.accept(nil, err)
	}
	return &event.Answer{Values: values}
}

// Frame draws the dialog in at most height rows. A question too long for that
// moves to the transcript, so that all of it can be read before it is answered.
func (d *Dialog) Frame(height int, help string) Frame {
	s := d.screen
	field := d.field(height)
	field.Add(Lines(s.Fit(s.Dim("  " + help))))
	rows := len(field.Lines)
	for _, line := range d.body {
		rows += 1 + Width(line)/max(s.Width(), 1)
	}
	if d.body != nil && (rows > height || !s.capable) {
		s.Print("")
		s.Print(d.body...)
		d.body = nil
	}
	frame := Frame{Lines: slices.Clone(d.body)}
	frame.Add(field)
	return frame
}

func (d *Dialog) field(height int) Frame {
	s, f := d.screen, &d.fields[d.at]
	var frame Frame
	if f.Name != "" {
		title := cmp.Or(f.Title, f.Name)
		if len(d.fields) > 1 {
			title += fmt.Sprintf(" (%d of %d)", d.at+1, len(d.fields))
		}
		frame.Lines = s.paragraph("  ", s.Cyan, title)
	}
	if f.Description != "" {
		frame.Lines = append(frame.Lines, s.paragraph("  ", s.Dim, f.Description)...)
	}
	first, last := 0, len(f.Options)
	if room := max(height-len(frame.Lines)-3, 3); s.capable && last > room {
		first = min(max(d.option-room/2, 0), last-room)
		last = first + room
	}
	for i := first; i < last; i++ {
		pointer, paint, box := "  ", plain, ""
		if i == d.option && s.capable {
			pointer, paint, frame.Cursor = prompt, s.Cyan, &Point{Line: len(frame.Lines)}
		}
		if f.Several() && s.capable {
			box = map[bool]string{true: "[x] ", false: "[ ] "}[slices.Contains(d.marked, i)]
		}
		frame.Lines = append(frame.Lines, s.paragraph(paint(fmt.Sprintf("%s%d. %s", pointer, i+1, box)), paint, f.Options[i].Label())...)
	}
	if (len(f.Options) == 0 || d.editor.Text() != "") && s.capable {
		var placeholder string
		if f.Default != nil {
			placeholder = Line(fmt.Sprint(f.Default))
		}
		frame.Add(d.editor.Frame(s, placeholder))
	}
	if d.problem != "" {
		frame.Lines = append(frame.Lines, s.paragraph("  ", s.Red, d.problem)...)
	}
	return frame
}

// Help says which keys do what.
func (d *Dialog) Help() string {
	f := &d.fields[d.at]
	switch form := d.Question.IsForm(); {
	case !form && d.screen.capable:
		return Join("enter chooses", "esc denies", "type why to refuse")
	case !form:
		return "Type one of " + strings.Join(Words(d.Question.Choices), ", ") + ", or why you refuse"
	case !d.screen.capable:
		return "Type the answer, or /decline"
	}
	var mark, skip string
	if f.Several() {
		mark = "space marks"
	}
	if !f.Required {
		skip = "tab skips"
	}
	return Join(mark, "enter accepts", skip, "esc declines")
}
