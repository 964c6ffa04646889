package term

import (
	"io"
	"os"
	"strings"
)

// Cell is a piece of a table. Text may be anything: it is made one safe line.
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
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], Width(Line(cell.Text)))
		}
	}
	const gap, narrowest = 2, 20
	var out strings.Builder
	columns := Columns(f)
	for _, row := range rows {
		line, used := "", 0
		for i, cell := range row {
			text := Line(cell.Text)
			if i == len(row)-1 && columns > 0 {
				text = Truncate(text, max(columns-used, narrowest))
			}
			padding := strings.Repeat(" ", widths[i]-Width(text)+gap)
			if cell.Paint != nil {
				text = cell.Paint(text)
			}
			line, used = line+text+padding, used+widths[i]+gap
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(f, out.String())
	return err
}
