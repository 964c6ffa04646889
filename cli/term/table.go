package term

import (
	"bufio"
	"bytes"
	"os"
	"strings"
)

// Cell is a piece of a table. Text need not be safe; the table makes it one safe line.
type Cell struct {
	Text  string
	Paint func(string) string // such as [Style.Dim]; may be nil
}

// Cells returns a row of unpainted cells.
func Cells(texts ...string) []Cell {
	row := make([]Cell, len(texts))
	for i, text := range texts {
		row[i].Text = text
	}
	return row
}

// Table writes rows in aligned columns, below a header if there is one. On a
// terminal the last cell of a row is shortened to fit.
func Table(f *os.File, header []string, rows [][]Cell) error {
	if header != nil {
		top, dim := Cells(header...), StyleFor(f).Dim
		for i := range top {
			top[i].Paint = dim
		}
		rows = append([][]Cell{top}, rows...)
	}
	var widths []int
	for _, row := range rows {
		for i := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			row[i].Text = Line(row[i].Text)
			// The last cell needs no padding, so it is not measured.
			if i < len(row)-1 {
				widths[i] = max(widths[i], Width(row[i].Text))
			}
		}
	}
	const gap, narrowest = 2, 20
	out, columns := bufio.NewWriterSize(f, 64<<10), Columns(f)
	var line []byte
	for _, row := range rows {
		used := 0
		for i, cell := range row {
			text, padding := cell.Text, 0
			if i < len(row)-1 {
				padding = widths[i] - Width(text) + gap
			} else if columns > 0 {
				text = Truncate(text, max(columns-used, narrowest))
			}
			if cell.Paint != nil {
				text = cell.Paint(text)
			}
			line, used = append(append(line, text...), strings.Repeat(" ", padding)...), used+widths[i]+gap
		}
		line = append(bytes.TrimRight(line, " "), '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
		line = line[:0]
	}
	return out.Flush()
}
