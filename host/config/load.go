package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
)

// Load reads a config file. A missing file is an empty config.
func Load(path string) (*Config, error) {
	text, err := safefile.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Config{}, nil
	} else if err != nil {
		return nil, err
	} else if !utf8.Valid(text) {
		return nil, fmt.Errorf("%s is not UTF-8 text, as TOML must be; save it as UTF-8", path)
	}
	var c Config
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&c)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return nil, fmt.Errorf("%s, line %d: unknown key %q", path, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return nil, fmt.Errorf("%s, line %d: %s", path, line, reword(bad, text))
	}
	if err == nil {
		err = c.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &c, nil
}

// reword makes the decoder's message fit for a person. The decoder names types as Go does, and names a character by its first byte.
func reword(bad *toml.DecodeError, text []byte) string {
	problem := strings.TrimPrefix(bad.Error(), "toml: ")
	line, column := bad.Position()
	if lines := bytes.Split(text, []byte("\n")); line <= len(lines) && column <= len(lines[line-1]) && strings.Contains(problem, "U+00") {
		r, _ := utf8.DecodeRune(lines[line-1][column-1:])
		return fmt.Sprintf("unexpected character %#U", r)
	}
	rest, mismatch := strings.CutPrefix(problem, "cannot decode TOML ")
	if !mismatch {
		return problem
	}
	found, _, _ := strings.Cut(rest, " into ")
	want := "a table"
	switch rest[strings.LastIndexByte(rest, ' ')+1:] {
	case "[]string":
		want = `a list, such as ["program", "argument"]`
	case "string", "event.Mode", "config.Format":
		want = "text in quotes"
	case "int", "int64", "uint32":
		want = "a whole number"
	case "float64":
		want = "a number"
	}
	return fmt.Sprintf("this %s should be %s", found, want)
}

func (c *Config) check() error {
	_, levelErr := c.LogLevel(nil)
	problems := []error{
		levelErr,
		oneOf("mode", c.Mode, event.Modes...),
		oneOf("reasoning", c.Reasoning, ReasoningLevels...),
		oneOf("on_last_detach", c.OnLastDetach, "finish", "cancel"),
	}
	if c.Limits.Steps < 0 || c.Limits.Tokens < 0 {
		problems = append(problems, errors.New("limits.steps and limits.tokens cannot be negative"))
	}
	for _, path := range slices.Concat(c.Sandbox.Writable, c.Sandbox.Hidden) {
		// A path that matches nothing would hide nothing, without a word.
		if path == "" || strings.ContainsAny(path, "$*") {
			problems = append(problems, fmt.Errorf("sandbox: %q is not a plain path; there are no variables or patterns, only ~/ for the home folder", path))
		}
	}
	for name, m := range c.Models {
		if provider, model, _ := strings.Cut(name, "/"); model == "" || !slices.Contains(c.ProviderNames(), provider) {
			problems = append(problems, fmt.Errorf("models.%q names no model: write PROVIDER/MODEL, with one of %q", name, c.ProviderNames()))
		}
		if p := m.Price; min(m.Context, m.Output) < 0 || min(p.Input, p.Output, p.CacheRead, p.CacheWrite) < 0 {
			problems = append(problems, fmt.Errorf("models.%q: a size or a price is negative", name))
		}
	}
	for name, p := range c.Providers {
		problems = append(problems, p.check(name))
	}
	for path := range c.Projects {
		problems = append(problems, checkProjectPath(path))
	}
	for name, h := range c.Hosts {
		problems = append(problems, h.check(name))
	}
	for name, a := range c.Agents {
		if name == event.EngineBuiltin || name == event.EngineShell {
			problems = append(problems, fmt.Errorf("agents.%s: that name is reserved", name))
		}
		problems = append(problems, oneOf("agents."+name+".transport", a.Transport, "stdio", "nsxpc"))
	}
	for name, s := range c.MCP {
		if (len(s.Command) == 0) == (s.URL == "") {
			problems = append(problems, fmt.Errorf("mcp.%s needs either a command or a url", name))
		} else if s.URL != "" && CheckURL(s.URL) != nil { // its error would show a token in the URL
			problems = append(problems, fmt.Errorf("mcp.%s.url is not an http or https URL", name))
		}
	}
	return errors.Join(problems...)
}

func oneOf[T ~string](key string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %q; use one of %q", key, value, allowed)
}
