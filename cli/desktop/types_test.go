package desktop

import (
	"encoding"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"taskhost/host/wire"
)

var update = flag.Bool("update", false, "write page/types.d.ts")

// frameTypes are what the feeds send.
var frameTypes = []reflect.Type{reflect.TypeFor[homeFrame](), reflect.TypeFor[taskFrame](), reflect.TypeFor[outlineFrame]()}

// frontTypes are the request and the answer of a device's greeting.
var frontTypes = []reflect.Type{reflect.TypeFor[greeting](), reflect.TypeFor[wire.Device]()}

func TestPageTypesAreCurrent(t *testing.T) {
	const file = "page/types.d.ts"
	g := typeScript{t, map[string]map[string]string{}}
	var out strings.Builder
	out.WriteString("// Generated from the Go types by `go generate ./cli/desktop`. Do not edit.\n\ninterface Requests {\n")
	for _, r := range new(Desktop).requests() {
		fmt.Fprintf(&out, "  %q: [%s, %s];\n", r.path, g.of(r.takes), g.of(r.gives))
	}
	out.WriteString("}\n")
	for _, frame := range slices.Concat(frameTypes, frontTypes) {
		g.of(frame)
	}
	for _, namespace := range slices.Sorted(maps.Keys(g.declared)) {
		fmt.Fprintf(&out, "\ndeclare namespace %s {\n", namespace)
		for _, name := range slices.Sorted(maps.Keys(g.declared[namespace])) {
			out.WriteString(g.declared[namespace][name])
		}
		out.WriteString("}\n")
	}
	if *update {
		if err := os.WriteFile(file, []byte(out.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	stored, err := os.ReadFile(file)
	if err != nil || strings.ReplaceAll(string(stored), "\r\n", "\n") != out.String() {
		t.Errorf("%s is stale; run `go generate ./cli/desktop` (%v)", file, err)
	}
}

// typeScript translates Go types into the TypeScript types of their JSON.
type typeScript struct {
	t        *testing.T
	declared map[string]map[string]string // declarations, by package and name
}

func (g typeScript) of(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return g.of(t.Elem())
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()), t == reflect.TypeFor[[]byte]():
		return "string"
	case kind == reflect.Interface, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8: // raw JSON
		return "any"
	case kind == reflect.Slice, kind == reflect.Array:
		return g.of(t.Elem()) + "[]"
	case kind == reflect.Map:
		return "Record<string, " + g.of(t.Elem()) + ">"
	case kind == reflect.Bool:
		return "boolean"
	case kind == reflect.Struct && t.Name() == "":
		return "{ " + strings.Join(g.fields(t, map[string]bool{}), " ") + " }"
	case kind == reflect.Struct, kind == reflect.String && t.PkgPath() != "":
		return g.declare(t)
	case kind == reflect.String:
		return "string"
	}
	return "number"
}

// declare adds a named type to its package's namespace, and returns its full name.
func (g typeScript) declare(t reflect.Type) string {
	namespace, name := path.Base(t.PkgPath()), strings.ToUpper(t.Name()[:1])+t.Name()[1:]
	if g.declared[namespace] == nil {
		g.declared[namespace] = map[string]string{}
	}
	declared := g.declared[namespace]
	if declared[name] == "" {
		declared[name] = "under way" // a type may refer to itself
		if t.Kind() == reflect.String {
			declared[name] = fmt.Sprintf("  type %s =\n    | %s;\n", name, strings.Join(g.constants(t), "\n    | "))
		} else {
			lines := append([]string{"  interface " + name + " {"}, g.fields(t, map[string]bool{})...)
			declared[name] = strings.Join(lines, "\n    ") + "\n  }\n"
		}
	}
	return namespace + "." + name
}

// fields lists a struct's members. As in JSON, its own fields hide those of the structs that it embeds.
func (g typeScript) fields(t reflect.Type, taken map[string]bool) (members []string) {
	var embedded []reflect.Type
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			embedded = append(embedded, field.Type)
			continue
		}
		if !field.IsExported() || name == "-" || taken[name] {
			continue
		}
		if name == "" {
			g.t.Errorf("%s.%s has no JSON name", t, field.Name)
		}
		taken[name] = true
		typ := g.of(field.Type)
		switch {
		case strings.Contains(options, "omit"):
			name += "?"
		case field.Type.Kind() == reflect.Pointer:
			typ += " | null"
		}
		members = append(members, name+": "+typ+";")
	}
	for _, inner := range embedded {
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		members = append(members, g.fields(inner, taken)...)
	}
	return members
}

// constants lists the values that a string type's package declares for it, or else any string.
func (g typeScript) constants(t reflect.Type) (values []string) {
	sources, _ := filepath.Glob(filepath.Join("../..", strings.TrimPrefix(t.PkgPath(), "taskhost/"), "*.go"))
	for _, source := range slices.DeleteFunc(sources, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.SkipObjectResolution)
		if err != nil {
			g.t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 || fmt.Sprint(spec.Type) != t.Name() {
				continue
			}
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok {
				values = append(values, literal.Value)
			}
		}
	}
	if len(values) == 0 {
		return []string{"string"}
	}
	return values
}
