package term

import (
	"slices"
	"strings"
)

// gridRows is how many lines of a Markdown table are aligned together. A longer
// table is drawn in parts, so that its start appears while the rest is still streaming.
const gridRows = 100

// cellsOf splits a line of a Markdown table.
func cellsOf(line string) []string {
	const escapedBar = "\x00" // safe text has no such character
	line = strings.ReplaceAll(untab(strings.TrimSpace(line)), `\|`, escapedBar)
	cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|")
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(strings.TrimSpace(cell), escapedBar, "|")
	}
	return cells
}

// isTable reports whether the second of some lines is the rule under a table's header.
func isTable(lines []string) bool {
	return len(lines) > 1 && !slices.ContainsFunc(cellsOf(lines[1]), func(cell string) bool { return cell == "" || strings.Trim(cell, ":-") != "" })
}

// grid draws the lines of a Markdown table in columns, wrapping cells to fit the
// width. Lines that are not a table, or that cannot fit, are returned as they are.
func (p *prose) grid(lines []string, width int) []string {
	if !isTable(lines) {
		return lines
	}
	var table [][]string
	var widths []int
	for i, line := range slices.Delete(slices.Clone(lines), 1, 2) {
		cells := cellsOf(line)
		for column, cell := range cells {
			cell = p.inline(cell)
			if i == 0 {
				cell = eachWord(p.style.Bold, cell)
			}
			if column == len(widths) {
				widths = append(widths, 1)
			}
			cells[column], widths[column] = cell, max(widths[column], Width(cell))
		}
		table = append(table, cells)
	}
	if !narrow(widths, width-3*(len(widths)-1)) {
		return lines
	}
	rule := make([]string, len(widths))
	for column, w := range widths {
		rule[column] = strings.Repeat("─", w)
	}
	alignments := cellsOf(lines[1])
	rows := append(p.gridRow(table[0], widths, alignments), p.style.Dim(strings.Join(rule, "─┼─")))
	for _, cells := range table[1:] {
		rows = append(rows, p.gridRow(cells, widths, alignments)...)
	}
	return rows
}

// narrow takes room from the widest columns until all fit, and reports whether they do.
func narrow(widths []int, room int) bool {
	const narrowest = 6
	for _, w := range widths {
		room -= w
	}
	for ; room < 0; room++ {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= narrowest {
			return false
		}
		widths[widest]--
	}
	return true
}

// gridRow draws one row of a table, in as many lines as its tallest cell needs.
func (p *prose) gridRow(cells []string, widths []int, alignments []string) (lines []string) {
	wrapped, height := make([][]string, len(widths)), 1
	for column, cell := range cells {
		for _, row := range wrap(cell, "", widths[column]) {
			wrapped[column] = append(wrapped[column], breakRows(strings.TrimRight(row, " "), widths[column])...)
		}
		height = max(height, len(wrapped[column]))
	}
	for row := range height {
		pieces := make([]string, len(widths))
		for column, w := range widths {
			if row < len(wrapped[column]) {
				pieces[column] = wrapped[column][row]
			}
			padding := strings.Repeat(" ", max(w-Width(pieces[column]), 0))
			if column < len(alignments) && strings.HasSuffix(alignments[column], ":") && !strings.HasPrefix(alignments[column], ":") {
				pieces[column] = padding + pieces[column]
			} else {
				pieces[column] += padding
			}
		}
		lines = append(lines, strings.TrimRight(strings.Join(pieces, " "+p.style.Dim("│")+" "), " "))
	}
	return lines
}
