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
	maxSkills      = 500
	maxDescription = 1024 // characters, as in the Agent Skills format
)

// Skill is a folder with a SKILL.md. It has the folder's name.
type Skill struct {
	Name, Description, Folder string

	root string
}

// Skill returns the skill with this name, or nil.
func (g *Guide) Skill(name string) *Skill {
	if i := slices.IndexFunc(g.Skills, func(s Skill) bool { return s.Name == name }); i >= 0 {
		return &g.Skills[i]
	}
	return nil
}

// Load returns the skill's instructions, or with a file's name, that file of its folder.
func (s *Skill) Load(file string) (string, error) {
	if file != "" && !filepath.IsLocal(file) {
		return "", fmt.Errorf("%q is not a path inside the skill's folder", file)
	}
	root := s.root
	if file != "" {
		root = cmp.Or(root, s.Folder)
	}
	return readText(root, filepath.Join(s.Folder, cmp.Or(file, "SKILL.md")))
}

// readSkills adds the skills in a folder. They replace earlier ones of the same name.
func (g *Guide) readSkills(root, folder string) {
	if info := g.watch(folder); info == nil || !info.IsDir() {
		return
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		g.Problems = append(g.Problems, fmt.Sprintf("Skills are left out: %v.", err))
	}
	for _, entry := range entries {
		skill := Skill{Name: entry.Name(), Folder: filepath.Join(folder, entry.Name()), root: root}
		if strings.ToValidUTF8(skill.Name, "") != skill.Name || strings.ContainsFunc(skill.Name, unicode.IsControl) {
			continue
		}
		text := g.read(root, filepath.Join(skill.Folder, "SKILL.md"))
		if text == "" {
			continue
		}
		skill.Description = describe(text)
		if earlier := g.Skill(skill.Name); earlier != nil {
			*earlier = skill
		} else if len(g.Skills) < maxSkills {
			g.Skills = append(g.Skills, skill)
		} else {
			g.Problems = append(g.Problems, fmt.Sprintf("Skills in %s are left out: there are more than %d.", folder, maxSkills))
			return
		}
	}
}

// describe returns the description in a SKILL.md's front matter, as one line.
// It reads that one key by its indentation, because descriptions in the wild
// hold unquoted colons, which a YAML parser refuses.
func describe(text string) string {
	front, ok := strings.CutPrefix(text, "---")
	if !ok {
		return ""
	}
	front, _, _ = strings.Cut(front, "\n---")
	_, rest, _ := strings.Cut(front, "\ndescription:")
	first, rest, _ := strings.Cut(rest, "\n")
	words := strings.Fields(first)
	if len(words) == 1 && strings.Trim(words[0], "|>+-") == "" {
		words = nil
	}
	for line := range strings.Lines(rest) {
		if !strings.ContainsAny(line[:1], " \t\n") {
			break
		}
		words = append(words, strings.Fields(line)...)
	}
	value := []rune(strings.Join(words, " "))
	if n := len(value); n >= 2 && value[0] == value[n-1] && strings.ContainsRune(`"'`, value[0]) {
		value = value[1 : n-1]
	}
	return string(value[:min(len(value), maxDescription)])
}
