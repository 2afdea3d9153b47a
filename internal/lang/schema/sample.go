package schema

import (
	"strings"

	"github.com/pawl/pawl/internal/data/document"
)

// sampleDepth is how deeply a sample nests, which ends that of a recursive schema.
const sampleDepth = 12

// sampleFile is a GIF of one pixel, in base64.
const sampleFile = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"

var formatSamples = map[any]string{
	"date": "2000-01-01", "date-time": "2000-01-01T00:00:00Z", "time": "00:00:00Z", "duration": "P1D",
	"email": "someone@example.com", "hostname": "example.com", "uri": "https://example.com/",
	"ipv4": "192.0.2.1", "ipv6": "2001:db8::1", "uuid": "00000000-0000-4000-8000-000000000000",
}

// Sample makes up a value for the schema, from its examples or else from its
// types. The value may not fit if the schema has a pattern or a condition.
func (s *Schema) Sample() any {
	if s == nil {
		return map[string]any{}
	}
	return sample(s.Source, s.Source, sampleDepth)
}

func sample(n, root *document.Node, depth int) any {
	if n = follow(n, root); n == nil || depth == 0 {
		return nil
	}
	if n.Get(fileMark) != nil {
		return sampleFile
	}
	for _, key := range []string{"const", "default"} {
		if given := n.Get(key); given != nil {
			return given.Value()
		}
	}
	for _, key := range []string{"examples", "enum"} {
		if given := n.Get(key); given != nil && len(given.Items) > 0 {
			return given.Items[0].Value()
		}
	}
	kind := n.Get("type")
	for _, key := range []string{"anyOf", "oneOf", "allOf"} {
		if parts := n.Get(key); kind == nil && parts != nil && len(parts.Items) > 0 {
			return sample(parts.Items[0], root, depth-1)
		}
	}
	if kind != nil && len(kind.Items) > 0 {
		kind = kind.Items[len(kind.Items)-1]
	}
	return sampleOfType(scalar(kind), n, root, depth)
}

func sampleOfType(kind any, n, root *document.Node, depth int) any {
	least := func(key string) int {
		count, _ := scalar(n.Get(key)).(int64)
		return int(min(count, 1000))
	}
	switch kind {
	case "null":
		return nil
	case "boolean":
		return true
	case "integer", "number":
		if above, ok := scalar(n.Get("exclusiveMinimum")).(int64); ok {
			return above + 1
		}
		for _, key := range []string{"minimum", "maximum"} {
			if bound := n.Get(key); bound != nil {
				return bound.Scalar
			}
		}
		return int64(1)
	case "string":
		if known := formatSamples[scalar(n.Get("format"))]; known != "" {
			return known
		}
		return strings.Repeat("0", max(least("minLength"), 1))
	case "array":
		list := make([]any, least("minItems"))
		for i := range list {
			list[i] = sample(n.Get("items"), root, depth-1)
		}
		return list
	}
	object := map[string]any{}
	if required := n.Get("required"); required != nil {
		for _, name := range required.Items {
			key, _ := name.Scalar.(string)
			object[key] = sample(n.Get("properties").Get(key), root, depth-1)
		}
	}
	return object
}

func scalar(n *document.Node) any {
	if n == nil {
		return nil
	}
	return n.Scalar
}
