package tools

import (
	"errors"
	"slices"
	"strings"
)

// reindent rescues an edit whose old text differs from the file only in the
// whitespace at the ends of its lines. It returns the file's own form of the
// old text, and the new text indented the way the file is. All three have LF endings.
//
// It fails unless the edit has one meaning: the lines match in one place, and
// one rule turns the edit's indentation into the file's.
func reindent(text, from, to string) (found, replacement string, err error) {
	body, endsLine := strings.CutSuffix(from, "\n")
	wanted, lines := strings.Split(body, "\n"), strings.Split(text, "\n")
	at, unique := findLines(lines, wanted)
	if at < 0 {
		return "", "", notFound(text, from)
	} else if !unique {
		return "", "", errOtherIndentation
	}
	actual, added := lines[at:at+len(wanted)], strings.Split(to, "\n")
	rule, ok := findIndentRule(wanted, actual)
	if !ok && indentOf(wanted[0]) == "" && indentOf(added[0]) == "" {
		// A quotation often starts after the first line's indentation.
		rule, ok = findIndentRule(wanted[1:], actual[1:])
		added[0] = indentOf(actual[0]) + added[0]
		ok = ok && rule.applyTo(added[1:])
	} else {
		ok = ok && rule.applyTo(added)
	}
	if !ok {
		return "", "", errOtherIndentation
	}
	found = strings.Join(actual, "\n")
	if endsLine && at+len(wanted) < len(lines) {
		found += "\n"
	}
	return found, strings.Join(added, "\n"), nil
}

var errOtherIndentation = errors.New("old_text was not found, though it matches with other whitespace; copy its tabs and spaces exactly")

// findLines returns where the wanted lines are, ignoring the whitespace at their ends, or -1.
func findLines(lines, wanted []string) (line int, unique bool) {
	trimmed := func(lines []string) string {
		var b strings.Builder
		for _, line := range lines {
			b.WriteString("\n" + strings.Trim(line, " \t"))
		}
		return b.String() + "\n"
	}
	text, sought := trimmed(lines), trimmed(wanted)
	at := strings.Index(text, sought)
	if at < 0 || strings.TrimSpace(sought) == "" {
		return -1, false
	}
	return strings.Count(text[:at], "\n"), !strings.Contains(text[at+1:], sought)
}

// indentRule changes an indentation: it replaces one unit by another, and then
// removes or adds the same prefix on every line.
type indentRule struct{ unit, newUnit, remove, add string }

// indentUnits are the usual ways in which two styles differ. The first changes nothing.
var indentUnits = [][2]string{
	{"", ""},
	{"    ", "\t"}, {"  ", "\t"}, {"        ", "\t"},
	{"\t", "    "}, {"\t", "  "}, {"\t", "        "},
	{"  ", "    "}, {"    ", "  "},
}

// findIndentRule returns the simplest rule that turns the wanted lines' indentation into the actual ones'.
func findIndentRule(wanted, actual []string) (indentRule, bool) {
	first := slices.IndexFunc(wanted, func(line string) bool { return !isBlank(line) })
	if first < 0 {
		return indentRule{}, false
	}
	var fitting []indentRule
	for _, units := range indentUnits {
		rule := indentRule{unit: units[0], newUnit: units[1]}
		was, is := rule.convert(indentOf(wanted[first])), indentOf(actual[first])
		if extra, deeper := strings.CutSuffix(is, was); deeper {
			rule.add = extra
		} else if extra, shallower := strings.CutSuffix(was, is); shallower {
			rule.remove = extra
		}
		changed := slices.Clone(wanted)
		sameIndent := func(a, b string) bool { return isBlank(a) || indentOf(a) == indentOf(b) }
		if rule.applyTo(changed) && slices.EqualFunc(changed, actual, sameIndent) {
			fitting = append(fitting, rule)
		}
	}
	if len(fitting) == 0 {
		return indentRule{}, false
	}
	unshifted := slices.IndexFunc(fitting, func(r indentRule) bool { return r.add == "" && r.remove == "" })
	return fitting[max(unshifted, 0)], true
}

func (r indentRule) convert(indent string) string {
	return strings.ReplaceAll(indent, r.unit, r.newUnit)
}

// applyTo changes lines in place. It reports false if the rule does not say how to indent one of them.
func (r indentRule) applyTo(lines []string) bool {
	for i, line := range lines {
		if isBlank(line) {
			continue
		}
		old := indentOf(line)
		indent, removed := strings.CutPrefix(r.convert(old), r.remove)
		indent = r.add + indent
		mixes := func(s string) bool { return strings.Contains(s, " ") && strings.Contains(s, "\t") }
		if !removed || mixes(indent) && !mixes(old) {
			return false
		}
		lines[i] = indent + line[len(old):]
	}
	return true
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func isBlank(line string) bool { return indentOf(line) == line }
