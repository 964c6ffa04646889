package guide

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

const (
	maxSkills       = 500
	maxDescription  = 1024 // characters, as in the Agent Skills format
	maxCommandDepth = 4    // folders
)

// Skill is a prompt that is loaded by name. It is a folder with a SKILL.md, or a command's single file.
type Skill struct {
	Name, Description string
	// Hint says what to type after the name.
	Hint string
	Path string
	// ForModel says that the model may load it, and ForPerson that it is a slash command.
	ForModel, ForPerson bool

	root string
}

// Skill returns the skill with this name, or nil.
func (g *Guide) Skill(name string) *Skill {
	if i := slices.IndexFunc(g.Skills, func(s Skill) bool { return s.Name == name }); i >= 0 {
		return &g.Skills[i]
	}
	return nil
}

// ModelSkills returns the skills that the model may load by itself.
func (g *Guide) ModelSkills() []Skill {
	return slices.DeleteFunc(slices.Clone(g.Skills), func(s Skill) bool { return !s.ForModel })
}

// HasFolder reports whether s is a folder with a SKILL.md, and not a command.
func (s Skill) HasFolder() bool { return filepath.Base(s.Path) == "SKILL.md" }

// Folder returns the folder that holds the skill's files.
func (s Skill) Folder() string { return filepath.Dir(s.Path) }

// Load returns the skill's instructions, with a person's arguments filled in.
func (s Skill) Load(arguments string) (string, error) {
	text, err := readText(s.root, s.Path)
	_, body := splitFrontMatter(text)
	return fillIn(strings.ReplaceAll(body, "${CLAUDE_SKILL_DIR}", s.Folder()), arguments), err
}

// LoadFile returns another file of the skill's folder.
func (s Skill) LoadFile(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q is not a path inside the skill's folder", name)
	}
	return readText(cmp.Or(s.root, s.Folder()), filepath.Join(s.Folder(), name))
}

// readSkillsIn adds the commands and skills of a home or of one of a project's folders.
func (g *Guide) readSkillsIn(root, folder string) {
	g.readCommands(root, filepath.Join(folder, ".claude", "commands"), "")
	g.readSkills(root, filepath.Join(folder, ".claude", "skills"))
	g.readSkills(root, filepath.Join(folder, ".agents", "skills"))
}

func (g *Guide) readSkills(root, folder string) {
	for _, name := range g.list(folder) {
		if !g.add(Skill{Name: name, Path: filepath.Join(folder, name, "SKILL.md"), ForModel: true, root: root}) {
			return
		}
	}
}

// readCommands adds the Markdown files of a folder. One in a subfolder is named SUBFOLDER:NAME.
func (g *Guide) readCommands(root, folder, prefix string) {
	for _, name := range g.list(folder) {
		path := filepath.Join(folder, name)
		if command, ok := strings.CutSuffix(name, ".md"); ok {
			if !g.add(Skill{Name: prefix + command, Path: path, root: root}) {
				return
			}
		} else if info, err := os.Lstat(path); err == nil && (info.IsDir() || root == "") && strings.Count(prefix, ":") < maxCommandDepth {
			g.readCommands(root, path, prefix+name+":") // Only the person's own links are followed, since links can multiply folders.
		}
	}
}

// list returns the names in a folder that can name a skill.
func (g *Guide) list(folder string) (names []string) {
	if info := g.watch(folder); info == nil || !info.IsDir() {
		return nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		g.leaveOut(folder, err)
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.ToValidUTF8(name, "") == name && !strings.ContainsFunc(name, unicode.IsControl) {
			names = append(names, name)
		}
	}
	return names
}

// add reads a skill's file, if it is there, and reports whether there is room for more. It replaces an earlier skill of its name.
func (g *Guide) add(skill Skill) bool {
	text := g.read(skill.root, skill.Path)
	if text == "" {
		return true
	}
	front, body := splitFrontMatter(text)
	firstLine, _, _ := strings.Cut(body, "\n")
	skill.Description = cmp.Or(field(front, "description"), clip(strings.Trim(firstLine, "# ")))
	skill.Hint = field(front, "argument-hint")
	skill.ForModel = skill.ForModel && !isYAML(field(front, "disable-model-invocation"), "true", "yes", "on")
	skill.ForPerson = !isYAML(field(front, "user-invocable"), "false", "no", "off")
	if earlier := g.Skill(skill.Name); earlier != nil {
		*earlier = skill
		return true
	}
	if len(g.Skills) == maxSkills {
		g.leaveOut(skill.Path, fmt.Errorf("there are more than %d skills and commands, so those after it are too", maxSkills))
		return false
	}
	g.Skills = append(g.Skills, skill)
	return true
}
