package wire

import (
	"strings"
	"testing"
)

func FuzzAnAddressHasOneForm(f *testing.F) {
	for _, text := range []string{"https://Desk.Example:443/", "https://[::1]:8443", "https://a:", "https://me@a/#b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := ParseAddress(text)
		if err != nil {
			return
		}
		if again, err := ParseAddress(address); again != address || strings.ContainsAny(address[len("https://"):], "/?#@ ") {
			t.Errorf("%q gave %q, and that gave %q and %v", text, address, again, err)
		}
	})
}
