package json_test

import (
	stdjson "encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/projections"
)

func TestOutputIsThatOfTheStandardLibrary(t *testing.T) {
	value := struct {
		Omitted int             `json:"omitted,omitempty"`
		Empty   struct{}        `json:"empty,omitempty"` //nolint:modernize // It must have no effect here either.
		None    []string        `json:"none"`
		Sorted  map[string]int  `json:"sorted"`
		Raw     json.RawMessage `json:"raw"`
		Bytes   []byte          `json:"bytes"`
		Wait    time.Duration   `json:"wait"`
	}{Sorted: map[string]int{"b": 1, "a": 2, "c": 3}, Raw: []byte(`[1, 2]`), Bytes: []byte{0, 255}, Wait: time.Second}
	want, _ := stdjson.Marshal(value)
	if got, err := json.Marshal(value); err != nil || string(got) != string(want) {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestNamesAreCaseSensitive(t *testing.T) {
	var call struct {
		Command string `json:"command"`
	}
	if err := json.Unmarshal([]byte(`{"command":"ls","Command":"rm"}`), &call); err != nil || call.Command != "ls" {
		t.Errorf("got %q, %v", call.Command, err)
	}
}

func TestExactNumbersKeepTheirDigits(t *testing.T) {
	const text = `{"a":[12345678901234567890123,1.50,"x"]}`
	var value any
	if err := json.UnmarshalExact([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	if got, err := json.Marshal(value); err != nil || string(got) != text {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAStreamEndsWithEOF(t *testing.T) {
	in := json.NewDecoder(strings.NewReader("1\n"))
	var n int
	if err := in.Decode(&n); err != nil || n != 1 {
		t.Fatalf("got %d, %v", n, err)
	}
	if err := in.Decode(&n); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkLibraries is the comparison that chose the library, on a list of tasks and a tool's output.
func BenchmarkLibraries(b *testing.B) {
	list := make([]projections.Summary, 50)
	for i := range list {
		list[i] = projections.Summary{Task: event.NewID(), Title: "Find out why the build is slow", Folder: "/src/app"}
	}
	compare(b, "list", list)
	compare(b, "output", event.Delta{Call: "call_1", Text: strings.Repeat("ok  \tapp/store\t0.012s\n", 150)})
}

func compare[T any](b *testing.B, name string, value T) {
	text, _ := json.Marshal(value)
	for operation, run := range map[string]func() error{
		"decode/ours": func() error { return json.Unmarshal(text, new(T)) },
		"decode/std":  func() error { return stdjson.Unmarshal(text, new(T)) },
		"encode/ours": func() error { _, err := json.Marshal(value); return err },
		"encode/std":  func() error { _, err := stdjson.Marshal(value); return err },
	} {
		b.Run(name+"/"+operation, func(b *testing.B) {
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
