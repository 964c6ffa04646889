package remote

import (
	"bufio"
	"bytes"
	"slices"
	"strings"
	"testing"

	"taskhost/eventlog/json"
	"taskhost/host/wire"
)

func FuzzTheGreetingIsFoundAfterAnyLoginScript(f *testing.F) {
	f.Add("Welcome!\r\nno newline", "/home/a b")
	f.Add("\x1b[0m\x00", "/\n"+greetingMark)
	f.Fuzz(func(t *testing.T, noise, home string) {
		home = strings.ToValidUTF8(home, "")
		if strings.Contains(noise, greetingMark) || len(noise)+6*len(home) > maxNoise/2 {
			t.Skip()
		}
		stream := bytes.NewBufferString(noise)
		if err := greet(stream, greeting{Home: home}); err != nil {
			t.Fatal(err)
		}
		link := Link{reader: bufio.NewReaderSize(stream, maxNoise)}
		if hello, err := link.readGreeting(); err != nil || hello.Home != home {
			t.Errorf("after %q, the home %q came as %q, %v", noise, home, hello.Home, err)
		}
	})
}

func FuzzTheRelayChangesOnlyTheFirstHello(f *testing.F) {
	const hello = `{"jsonrpc":"2.0","id":1,"method":"hello","params":{"profile":"near"}}` + "\n"
	f.Add(hello + hello)
	f.Add("junk\n" + `{"method":"host.status"}` + "\n" + hello + "no newline")
	f.Fuzz(func(t *testing.T, sent string) {
		var passed strings.Builder
		_ = passRequests(&passed, strings.NewReader(sent), func(r *wire.HelloRequest) { r.Profile = "far" }) // It ends with its input.
		sentLines, changed := strings.SplitAfter(sent, "\n"), 0
		for i, line := range slices.Collect(strings.Lines(passed.String())) {
			if line == sentLines[i] {
				continue
			}
			changed++
			var message struct {
				Method string            `json:"method"`
				Params wire.HelloRequest `json:"params"`
			}
			err := json.Unmarshal([]byte(line), &message)
			if err != nil || changed > 1 || message.Method != wire.Hello.Name || message.Params.Profile != "far" {
				t.Errorf("%q was passed on as %q", sentLines[i], line)
			}
		}
		if strings.Count(passed.String(), "\n") != strings.Count(sent, "\n") {
			t.Errorf("%q was passed on as %q", sent, passed.String())
		}
	})
}
