package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"taskhost/host/bundle"
)

// words returns the text of a property list's elements, in order.
func words(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	type node struct {
		Text     string `xml:",chardata"`
		Children []node `xml:",any"`
	}
	var root node
	if err := xml.Unmarshal(text, &root); err != nil {
		t.Fatal(err)
	}
	var all []string
	var walk func(node)
	walk = func(n node) {
		all = append(all, strings.TrimSpace(n.Text))
		for _, child := range n.Children {
			walk(child)
		}
	}
	walk(root)
	return all
}

func TestLayout(t *testing.T) {
	folder := t.TempDir()
	program, app := filepath.Join(folder, "program"), filepath.Join(folder, "My Tâsks.app")
	if err := os.WriteFile(program, []byte("code"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := layOut(program, app); err != nil {
		t.Fatal(err)
	}
	services, _ := filepath.Glob(filepath.Join(app, "Contents", "XPCServices", "*.xpc"))
	// launchd finds a service by a folder named for its identifier.
	if len(services) != 1 || filepath.Base(services[0]) != bundle.ServiceID+".xpc" {
		t.Fatalf("services: %q", services)
	}
	for root, want := range map[string]map[string]string{
		app:         {"CFBundlePackageType": "APPL", "CFBundleIdentifier": bundle.ID},
		services[0]: {"CFBundlePackageType": "XPC!", "CFBundleIdentifier": bundle.ServiceID, "ServiceType": "Application"},
	} {
		list := words(t, filepath.Join(root, "Contents", "Info.plist"))
		value := func(key string) string { return list[slices.Index(list, key)+1] }
		for key := range want {
			if value(key) != want[key] {
				t.Errorf("%s: %s is %q", root, key, value(key))
			}
		}
		info, err := os.Stat(filepath.Join(root, "Contents", "MacOS", value("CFBundleExecutable")))
		if err != nil || info.Size() != 4 || runtime.GOOS != "windows" && info.Mode()&0o100 == 0 {
			t.Errorf("%s: executable %v, %v", root, info, err)
		}
	}
}
