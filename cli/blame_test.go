package cli

import (
	"strconv"
	"strings"
	"testing"
)

func FuzzFileAndLine(f *testing.F) {
	for _, seed := range []string{"main.go", "main.go:42", `C:\a.go:7`, ":3", "a:", "a:-1", "a:b:+2", "a:99999999999999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		name, line := splitLineNumber(arg)
		if name == arg && line == 0 {
			return
		}
		number, err := strconv.Atoi(strings.TrimPrefix(arg, name+":"))
		if name == "" || err != nil || number != line {
			t.Errorf("%q gave %q and %d", arg, name, line)
		}
	})
}
