// Package guide reads what a person wrote for the model: instructions, skills and commands.
//
// A project's files may lead, by a link or an import, only to other files of the project.
// So opening a repository cannot send a file from outside it to a provider.
package guide

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"taskhost/host/gitdir"
	"taskhost/host/safefile"
	"taskhost/host/workspace/files"
)

// MaxFileBytes bounds a file of instructions and each file of a skill.
const MaxFileBytes = 256 << 10

// Places are the folders that a guide is read from. An empty one is skipped.
type Places struct {
	Folder  string // where the task works
	Profile string // the folder of config.toml
	Home    string
}

// Guide is the instructions and skills that apply in a folder.
type Guide struct {
	Places
	Instructions []Instruction // the most general first
	Skills       []Skill       // by name
	InRepository bool
	// Problems says which files were left out, and why.
	Problems []string

	project string // the repository's root, or else Folder
	seen    []stamp
}

// stamp is a path as it was when the guide was read. info is nil if nothing was there.
type stamp struct {
	path string
	info fs.FileInfo
}

// Read returns the guide for a place: the person's own files, then those of
// each folder from the project's root down to the working one.
func Read(places Places) *Guide {
	g := &Guide{Places: places}
	if places.Home != "" {
		g.readSkillsIn("", places.Home)
	}
	if places.Profile != "" {
		g.readSkills("", filepath.Join(places.Profile, "skills"))
	}
	g.readOwnInstructions()

	folders := gitdir.Climb(places.Folder)
	g.InRepository = folders != nil
	if !g.InRepository {
		folders = []string{places.Folder}
	}
	slices.Reverse(folders)
	g.project = folders[0]
	for _, folder := range folders {
		g.readInstructions(folder)
		if folder != places.Home {
			g.readSkillsIn(g.rootFor(folder), folder)
		}
	}
	slices.SortFunc(g.Skills, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return g
}

// rootFor returns the folder that links and imports must stay inside, for the files in one of the project's folders.
// That is the project, unless the project holds the home folder. Some people keep their whole home in a
// repository, and a folder that they download must not be able to read all of it.
func (g *Guide) rootFor(folder string) string {
	if _, holdsHome := files.Below(g.project, g.Home); holdsHome {
		return folder
	}
	return g.project
}

// Stale reports whether reading the guide again could give another result. It opens no file.
func (g *Guide) Stale() bool {
	return slices.ContainsFunc(g.seen, func(s stamp) bool {
		now, _ := os.Stat(s.path)
		return !safefile.Unchanged(s.info, now)
	})
}

// watch returns what is at path, or nil, and records it so that [Guide.Stale] notices a change.
func (g *Guide) watch(path string) fs.FileInfo {
	info, _ := os.Stat(path) // what cannot be seen counts as absent
	g.seen = append(g.seen, stamp{path, info})
	return info
}

// Project returns the top of the repository, or the folder if it is in none.
func (g *Guide) Project() string { return g.project }

// read returns a file's text, or "" if it is absent or has a problem.
func (g *Guide) read(root, path string) string {
	if g.watch(path) == nil {
		return ""
	}
	text, err := readText(root, path)
	if err != nil {
		g.leaveOut(path, err)
	}
	return text
}

func (g *Guide) leaveOut(path string, why error) {
	g.Problems = append(g.Problems, fmt.Sprintf("%s is left out: %v.", path, why))
}

// open opens a file, which must lie inside the folder root unless that is empty.
func open(root, path string) (*os.File, fs.FileInfo, error) {
	if root == "" {
		return safefile.Open(path)
	}
	// An os.Root refuses every absolute link, even one that stays inside it. So links are followed first.
	root = files.RealPath(root)
	name, inside := files.Below(root, files.RealPath(path))
	if !inside {
		return nil, nil, fmt.Errorf("it lies outside %s", root)
	}
	folder, err := safefile.OpenRoot(root)
	if err != nil {
		return nil, nil, err
	}
	defer folder.Close()
	return safefile.OpenIn(folder, name)
}

func readText(root, path string) (string, error) {
	file, info, err := open(root, path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info.IsDir() {
		return "", safefile.ErrNotRegular
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if err != nil {
		return "", err
	} else if len(data) > MaxFileBytes {
		return "", fmt.Errorf("it is larger than %d KiB", MaxFileBytes>>10)
	} else if slices.Contains(data, 0) {
		return "", errors.New("it is binary or UTF-16; save it as UTF-8")
	}
	text := strings.TrimPrefix(strings.ToValidUTF8(string(data), "\ufffd"), "\ufeff")
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), nil
}
