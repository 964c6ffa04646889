package mcp

import (
	"slices"
	"testing"

	"taskhost/eventlog/json"
)

func FuzzSchema(f *testing.F) {
	f.Add(`{"anyOf":[{"properties":{"a":{"type":"array"}},"required":["a"]},{"$ref":"#/$defs/b"}],"$defs":{"b":{"properties":{"b":{"$ref":"#/$defs/b"}}}}}`)
	f.Add(`{"properties":{"hidden":true,"a":{"type":["null","string"],"enum":["x"]}},"required":["hidden","gone"]}`)
	f.Add(`{"properties":{"a":{"$ref":"#/$defs/list"}},"$defs":{"list":{"type":"array","items":{"$ref":"#/$defs/list"}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var original any
		if json.Unmarshal([]byte(text), &original) != nil {
			return
		}
		whole := objectSchema(original, []string{"hidden"})
		for _, schema := range []object{whole, plainSchema(whole, whole, 0)} {
			properties, _ := schema["properties"].(object)
			_, hidden := properties["hidden"]
			if _, err := json.Marshal(schema); err != nil || schema["type"] != "object" || properties == nil || hidden {
				t.Errorf("got %v, %v", schema, err)
			}
			required, _ := schema["required"].([]string)
			if slices.ContainsFunc(required, func(name string) bool { return properties[name] == nil }) {
				t.Errorf("%v requires an argument that it lacks", schema)
			}
		}
	})
}
