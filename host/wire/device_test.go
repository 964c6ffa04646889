package wire

import "testing"

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"https://desk.example":       "https://desk.example",
		"https://Desk.Example:443/":  "https://desk.example",
		"https://desk.example:8443":  "https://desk.example:8443",
		"https://[::1]:443":          "https://[::1]",
		"desk.example":               "",
		"http://desk.example":        "",
		"https://desk.example/tasks": "",
		"https://me@desk.example":    "",
		"https://desk.example?a":     "",
		"https://bücher.example":     "",
		"https://:8443":              "",
	} {
		if got, err := ParseAddress(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
	}
}
