package follow

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// menu offers ways to finish the word before the cursor: a command, an option's value or an @file.
// The Value of an item is the text that takes the word's place.
type menu struct {
	term.List
	before string // the text that it was made for
	word   string
	// stale says that the items are those of an earlier word, while the host looks for files.
	stale, searching bool
	acceptWhenFound  bool
}

// lastWord returns the word that some text ends in.
func lastWord(text string) string { return text[strings.LastIndexAny(text, " \n")+1:] }

// updateMenu brings the menu in line with the editor.
func (c *conversation) updateMenu() {
	before := c.editor.Before()
	if before == c.menu.before {
		return
	}
	word, old := lastWord(before), c.menu
	c.menu = menu{before: before, word: word, searching: old.searching}
	typ, _ := projections.ParseTyped(before)
	switch name, _ := projections.SplitCommand(before); {
	case c.editor.Recalling(): // the arrows must go on through the history
	case strings.HasPrefix(word, "@") && typ == event.MessagePrompt:
		if strings.HasPrefix(old.word, "@") {
			c.menu.List = old.List // which keeps the menu from flickering
		}
		c.menu.stale = true
		c.findFiles()
	case before == "/"+name && before == c.editor.Text():
		c.menu.Set(c.commandItems(name))
	case before == "/"+name+" "+word && word != "":
		c.menu.Set(c.valueItems(c.setting(settingOf(name)), word))
	}
}

// findFiles asks the host for the files that fit the word. Only one search is under way at a time.
func (c *conversation) findFiles() {
	if c.menu.searching {
		return
	}
	word := c.menu.word
	req := wire.FindFilesRequest{Place: c.place(), Query: strings.Trim(word, `@"`)}
	c.menu.searching = true
	background(c.display, calling(c.display, wire.FindFiles, req), func(found wire.FindFilesResult, _ error) { // a failure only leaves the menu empty
		c.menu.searching = false
		if !c.menu.stale {
			return
		}
		if c.menu.word != word {
			c.findFiles()
			return
		}
		items := make([]term.Item, len(found.Paths))
		for i, path := range found.Paths {
			items[i] = term.Item{Value: projections.Mention(path) + " ", Cells: term.Cells(path)}
		}
		c.menu.List, c.menu.stale = term.List{}, false
		c.menu.Set(items)
		if c.menu.acceptWhenFound {
			c.complete()
			c.updateMenu()
		}
	})
}

// menuKey handles a key that is meant for an open menu, and reports whether it was.
func (c *conversation) menuKey(key term.Key) bool {
	item, open := c.menu.Selected()
	switch {
	case key.Name == "tab" && c.menu.stale:
		c.menu.acceptWhenFound = true
	case !open:
		return false
	case key.Name == "tab":
		c.complete()
	case key.Name == "esc":
		c.menu.List, c.menu.stale = term.List{}, false
	case key.Name != "enter":
		return c.menu.Move(key)
	case c.menu.stale, strings.TrimSpace(item.Value) == c.menu.word:
		return false // it is sent as it was typed
	default:
		c.complete()
		return strings.HasSuffix(item.Value, " ") // A value with no space at its end is complete, so Enter also sends it.
	}
	return true
}

// complete takes the menu's selection or, with no menu, extends the word as a path.
func (c *conversation) complete() {
	if item, open := c.menu.Selected(); open {
		text := item.Value
		if strings.HasPrefix(text, "/") && !strings.HasSuffix(text, " ") {
			text += " "
		}
		c.editor.Replace(c.menu.word, text)
		return
	}
	word := strings.TrimLeft(lastWord(c.editor.Before()), "@!")
	folder, start := filepath.Split(word)
	entries, _ := os.ReadDir(c.path(folder))
	var names []string
	for _, entry := range entries {
		if word != "" && strings.HasPrefix(entry.Name(), start) {
			names = append(names, entry.Name()+map[bool]string{true: "/", false: " "}[entry.IsDir()])
		}
	}
	if len(names) == 0 {
		return
	}
	shared := names[0]
	for _, name := range names {
		for !strings.HasPrefix(name, shared) {
			_, size := utf8.DecodeLastRuneInString(shared)
			shared = shared[:len(shared)-size]
		}
	}
	c.editor.Insert(strings.TrimPrefix(shared, start))
	if len(names) > 1 {
		c.candidates = names
	}
}

// loadCommands asks which commands the engine has, such as the skills of the folder.
func (c *conversation) loadCommands() {
	background(c.display, calling(c.display, wire.Commands, wire.CommandsRequest{Place: c.place(), Options: c.chosen}), func(result wire.CommandsResult, _ error) {
		c.offered, c.menu.before = result.Commands, ""
		c.updateMenu()
	})
}

// commandItems lists the commands, ours and the engine's, whose names hold some text.
// An exact match comes first, and then those that start with the text.
func (c *conversation) commandItems(text string) (items []term.Item) {
	var all []event.Command
	for _, own := range commands() {
		all = append(all, own.Command)
	}
	for _, theirs := range slices.Concat(c.offered, c.state.Commands) {
		if !slices.ContainsFunc(all, func(listed event.Command) bool { return listed.Name == theirs.Name }) {
			all = append(all, theirs)
		}
	}
	rank := func(command event.Command) int {
		if command.Name == text {
			return -1
		}
		return strings.Index(command.Name, text)
	}
	all = slices.DeleteFunc(all, func(command event.Command) bool { return !strings.Contains(command.Name, text) })
	slices.SortStableFunc(all, func(a, b event.Command) int { return rank(a) - rank(b) })
	for _, command := range all {
		value := "/" + command.Name
		if command.Hint != "" && !strings.HasPrefix(command.Hint, "[") {
			value += " " // it needs an argument
		}
		usage := term.Truncate(term.Line("/"+command.Name+" "+command.Hint), 30)
		items = append(items, term.Item{Value: value, Cells: []term.Cell{{Text: usage}, {Text: command.Description, Paint: c.screen.Dim}}})
	}
	return items
}

// valueItems lists the values of a setting that start with some text.
func (c *conversation) valueItems(s event.Setting, text string) (items []term.Item) {
	for _, v := range s.Values {
		if strings.HasPrefix(v.Value, text) {
			items = append(items, term.Item{Value: v.Value, Cells: []term.Cell{{Text: v.Value}, {Text: v.Description, Paint: c.screen.Dim}}})
		}
	}
	return items
}
