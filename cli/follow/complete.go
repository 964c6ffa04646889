package follow

import (
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// complete extends the word before the cursor, as a command, an option's value or a path.
func (v *View) complete() {
	before := v.talk.editor.Before()
	word := strings.TrimLeft(before[strings.LastIndexAny(before, " \n")+1:], "@!")
	var names []string
	for _, c := range v.commandsLike(before) {
		names = append(names, "/"+c.Name+" ")
	}
	if name, _ := splitCommand(before); before == "/"+name+" "+word {
		for _, value := range v.setting(settingOf(name)).Values {
			if strings.HasPrefix(value.Value, word) {
				names = append(names, value.Value)
			}
		}
	}
	if len(names) == 0 && word != "" {
		var folder string
		folder, word = filepath.Split(word)
		entries, _ := os.ReadDir(v.path(folder))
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
	v.talk.editor.Insert(strings.TrimPrefix(shared, word))
	if len(names) > 1 {
		v.talk.candidates = names
	}
}
