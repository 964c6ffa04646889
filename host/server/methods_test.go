package server

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestEachMethodIsListedUnderItsScope(t *testing.T) {
	listed := 0
	for scope, group := range table {
		for _, m := range group {
			listed++
			if m.scope != scope {
				t.Errorf("%s needs the scope %q, and is listed under %q", m.name, m.scope, scope)
			}
		}
	}
	if listed != len(methods) {
		t.Errorf("the table has %d entries for %d names", listed, len(methods))
	}
}

func TestEveryWireMethodIsServed(t *testing.T) {
	declaration := regexp.MustCompile(`= Method\[.*\]\{"([^"]+)"`)
	files, _ := filepath.Glob("../wire/*.go")
	declared := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range declaration.FindAllSubmatch(source, -1) {
			declared++
			if _, served := methods[string(match[1])]; !served {
				t.Errorf("%s is declared in %s, and is not in the table", match[1], file)
			}
		}
	}
	if declared != len(methods) {
		t.Errorf("%d methods are declared and %d are served", declared, len(methods))
	}
}
