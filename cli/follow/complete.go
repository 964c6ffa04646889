package follow

import (
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"taskhost/projections"
)

// complete extends the word before the cursor, as a command, an option's value or a path.
func (c *conversation) complete() {
	before := c.editor.Before()
	word := strings.TrimLeft(before[strings.LastIndexAny(before, " \n")+1:], "@!")
	var names []string
	for _, entry := range c.commandsLike(before) {
		names = append(names, "/"+entry.Name+" ")
	}
	if name, _ := projections.SplitCommand(before); before == "/"+name+" "+word {
		for _, value := range c.setting(settingOf(name)).Values {
			if strings.HasPrefix(value.Value, word) {
				names = append(names, value.Value)
			}
		}
	}
	if len(names) == 0 && word != "" {
		var folder string
		folder, word = filepath.Split(word)
		entries, _ := os.ReadDir(c.path(folder))
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), word) {
				names = append(names, entry.Name()+map[bool]string{true: "/", false: " "}[entry.IsDir()])
			}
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
	c.editor.Insert(strings.TrimPrefix(shared, word))
	if len(names) > 1 {
		c.candidates = names
	}
}
