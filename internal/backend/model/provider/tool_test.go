package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/model/schema"
	"github.com/pawl/pawl/internal/effect/model"
)

// toolCases are the files in testdata/tools: a full schema, what is sent for it,
// arguments that fit both, and whether the description shows the full one.
func toolCases(t *testing.T) []schemaCase { return casesIn(t, "testdata/tools") }

func TestToolSchemasAsSent(t *testing.T) {
	for _, c := range toolCases(t) {
		t.Run(c.name, func(t *testing.T) {
			fits(t, string(c.Full), c.Get("example").Raw)
			fits(t, c.Get("sent").Raw, c.Get("example").Raw)
			eachProvider(t, func(t *testing.T, name string) {
				chat := converse(t, name, serveStrictly(t, name))
				chat.Tools = []model.Tool{{Name: "try", Description: "Tries.", Args: c.Full}}
				chat.ask()
				tool := chat.server.last().body.Get("[tools.0.function,tools.0].0")
				if got := tool.Get("[input_schema,parameters].0").Raw; got != c.Get("sent").Raw {
					t.Errorf(" got %s\nwant %s", got, c.Get("sent").Raw)
				}
				rest, described := strings.CutPrefix(tool.Get("description").Str, "Tries.")
				if !described || strings.HasSuffix(rest, string(c.Full)) != c.Get("shown").Bool() {
					t.Errorf("the description is %s", tool.Get("description").Raw)
				}
			})
		})
	}
}

func TestAToolTakesWhatAnOutputSchemaWould(t *testing.T) {
	for _, c := range schemaCases(t) {
		if example := c.Get("example"); example.IsObject() {
			_, args := schema.Tool(model.Tool{Args: c.Full})
			fits(t, string(args), example.Raw)
		}
	}
}

func TestAToolsReferencesStayBounded(t *testing.T) {
	definitions := `"d0":{"type":"string"}`
	for i := range 60 {
		definitions += fmt.Sprintf(`,"d%d":%s`, i+1, objectOf(3, fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i), true))
	}
	description, args := schema.Tool(model.Tool{Args: []byte(`{"$ref":"#/$defs/d60","$defs":{` + definitions + `}}`)})
	if description == "" || !args.IsValid() || len(args) > 128<<10 {
		t.Errorf("%d bytes, described in %d", len(args), len(description))
	}
}

func TestAnOutputSchemaLeavesRoomForCalls(t *testing.T) {
	for name, enforced := range map[string]bool{
		"anthropic/small": true, "openai/gpt-5": true, "openai-responses/gpt-5": true,
		"openai/small": false, "openai-responses/small": false, "deepseek/small": false, "ollama/small": false,
	} {
		provider, _, _ := strings.Cut(name, "/")
		c := converse(t, provider, serveStrictly(t, provider))
		c.model, c.Output = open(t, name, environment(c.server.URL)), []byte(objectOf(1, `{"type":"string"}`, true))
		c.ask()
		r := c.server.last()
		shown := strings.Contains(r.conversation()[0], "When you call no tool")
		if r.body.Get("[output_config,response_format,text,format].0").Exists() != enforced || shown == enforced {
			t.Errorf("%s was sent %s", name, r.body)
		}
	}
}
