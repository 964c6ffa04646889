package mcp

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

type object = map[string]any

// maxSchemaDepth bounds how far references are followed, since they may lead in a circle.
const maxSchemaDepth = 6

// objectSchema returns a tool's schema as a plain object at its top, without the hidden arguments. Providers refuse
// a whole request over one schema that is anything else. The server still checks the arguments against the original.
func objectSchema(original any, hidden []string) object {
	root, _ := original.(object)
	properties, budget := object{}, 1000
	required := gather(root, root, properties, &budget)
	for _, name := range hidden {
		delete(properties, name)
	}
	schema := object{}
	maps.Copy(schema, root)
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "not", "enum", "$ref", "required"} {
		delete(schema, keyword)
	}
	schema["type"], schema["properties"] = "object", properties
	required = slices.DeleteFunc(required, func(name string) bool { return properties[name] == nil })
	if len(required) > 0 {
		slices.Sort(required)
		schema["required"] = slices.Compact(required)
	}
	giveArraysItems(schema)
	return schema
}

// gather adds the properties of a schema and of each of its alternatives to all.
// It returns the names that are required whichever alternative applies. budget bounds the schemas that it visits.
func gather(root, schema, all object, budget *int) (required []string) {
	*budget--
	if schema == nil || *budget < 0 {
		return nil
	}
	properties, _ := schema["properties"].(object)
	for name, property := range properties {
		all[name] = either(all[name], property)
	}
	for _, name := range listOf(schema["required"]) {
		if name, ok := name.(string); ok {
			required = append(required, name)
		}
	}
	required = append(required, gather(root, referent(root, schema), all, budget)...)
	for _, part := range listOf(schema["allOf"]) {
		part, _ := part.(object)
		required = append(required, gather(root, part, all, budget)...)
	}
	var shared []string
	for i, alternative := range slices.Concat(listOf(schema["anyOf"]), listOf(schema["oneOf"])) {
		alternative, _ := alternative.(object)
		own := gather(root, alternative, all, budget)
		if i == 0 {
			shared = own
		}
		shared = slices.DeleteFunc(shared, func(name string) bool { return i > 0 && !slices.Contains(own, name) })
	}
	return append(required, shared...)
}

// either returns a schema for what one or the other allows. The first may be nil.
func either(first, second any) any {
	if first == nil || reflect.DeepEqual(first, second) {
		return second
	}
	choices := []any{first}
	if union, ok := first.(object); ok && len(union) == 1 && union["anyOf"] != nil {
		choices = slices.Clip(listOf(union["anyOf"]))
	}
	return object{"anyOf": append(choices, second)}
}

func listOf(value any) []any {
	list, _ := value.([]any)
	return list
}

// referent returns what a schema's $ref names within root, or nil.
func referent(root, schema object) object {
	reference, _ := schema["$ref"].(string)
	path, local := strings.CutPrefix(reference, "#/")
	if !local {
		return nil
	}
	for name := range strings.SplitSeq(path, "/") {
		root, _ = root[name].(object)
	}
	return root
}

// giveArraysItems adds the "items" without which OpenAI refuses an array.
func giveArraysItems(value any) {
	schema, _ := value.(object)
	if schema["type"] == "array" && schema["items"] == nil {
		schema["items"] = object{}
	}
	for _, inner := range schema {
		giveArraysItems(inner)
	}
	for _, inner := range listOf(value) {
		giveArraysItems(inner)
	}
}

// plainSchema keeps only types, descriptions, choices of strings and nesting. Of alternatives it keeps the first that has a type.
func plainSchema(root, schema object, depth int) object {
	plain := object{"type": "string"}
	if schema["type"] == nil && depth < maxSchemaDepth {
		for _, other := range slices.Concat([]any{referent(root, schema)}, listOf(schema["anyOf"]), listOf(schema["oneOf"]), listOf(schema["allOf"])) {
			if other, _ := other.(object); other != nil && other["type"] != "null" {
				plain = plainSchema(root, other, depth+2) // A reference counts double, which keeps a recursive schema small.
				break
			}
		}
	}
	for _, kind := range append(slices.Clip(listOf(schema["type"])), schema["type"]) {
		if kind, ok := kind.(string); ok && kind != "null" {
			plain["type"] = kind
			break
		}
	}
	if description, ok := schema["description"].(string); ok {
		plain["description"] = description
	}
	isOther := func(choice any) bool { text, _ := choice.(string); return text == "" }
	if choices := listOf(schema["enum"]); len(choices) > 0 && !slices.ContainsFunc(choices, isOther) {
		plain["enum"] = choices
	}
	if items, _ := schema["items"].(object); plain["type"] == "array" && plain["items"] == nil {
		plain["items"] = plainSchema(root, items, depth+1)
	}
	if properties, ok := schema["properties"].(object); ok && depth < maxSchemaDepth {
		inner := object{}
		for name, property := range properties {
			property, _ := property.(object)
			inner[name] = plainSchema(root, property, depth+1)
		}
		plain["type"], plain["properties"] = "object", inner
		if required := schema["required"]; depth == 0 && required != nil {
			plain["required"] = required
		}
	}
	return plain
}
