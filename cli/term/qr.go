package term

import (
	"strings"

	"rsc.io/qr"
)

// quietZone is the light margin that a QR code needs, in modules.
const quietZone = 4

// QR draws text as a QR code, two modules to a character. The light modules are
// the ones drawn, so that without colours it suits a dark terminal.
func (s Style) QR(text string) (string, error) {
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return "", err
	}
	var drawing strings.Builder
	for y := -quietZone; y < code.Size+quietZone; y += 2 {
		var line strings.Builder
		for x := -quietZone; x < code.Size+quietZone; x++ {
			switch top, bottom := code.Black(x, y), code.Black(x, y+1); {
			case top && bottom:
				line.WriteString(" ")
			case top:
				line.WriteString("▄")
			case bottom:
				line.WriteString("▀")
			default:
				line.WriteString("█")
			}
		}
		// These are a white and a black that themes do not change.
		drawing.WriteString(s.paint("38;5;231;48;5;16", "39;49", line.String()) + "\n")
	}
	return drawing.String(), nil
}
