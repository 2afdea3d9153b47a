package machine

import (
	"regexp"
	"slices"
	"testing"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/testing/manual"
)

func TestReferenceOpensWithAMachineThatLoads(t *testing.T) {
	expect(t, load(t, manual.Read(t, "docs/reference/machines.md").First("yaml")).Name, "close-ticket")
}

// propertyNames lists the properties that a schema describes, at any depth.
func propertyNames(schema *document.Node) (names []string) {
	for _, item := range schema.Items {
		names = append(names, propertyNames(item)...)
	}
	for _, field := range schema.Fields {
		if field.Key == "properties" {
			for _, property := range field.Value.Fields {
				names = append(names, property.Key)
			}
		}
		names = append(names, propertyNames(field.Value)...)
	}
	return names
}

func TestReferenceNamesEveryKey(t *testing.T) {
	var code []string
	for _, page := range []string{"machines", "agents", "listen", "claims", "health", "triggers", "http"} {
		code = append(code, manual.Read(t, "docs/reference/"+page+".md").Code...)
	}
	for _, key := range sorted(propertyNames(fileSchema(t).Source)) {
		// A key stands alone, before its value, or in a map such as {attempts, backoff}.
		asKey := regexp.MustCompile(`(^|\{|, )` + key + `($|[:,}])`)
		if !slices.ContainsFunc(code, asKey.MatchString) {
			t.Errorf("the reference lacks the key %s", key)
		}
	}
}
