package provider_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/model/schema"
	"github.com/pawl/pawl/internal/effect/model"
)

// Every provider reads its response through package wire, so one stands for all.
func TestTheLargestResponse(t *testing.T) {
	reply := finished("openai", `"ok"`)
	largest := strings.Repeat(" ", 16<<20-len(reply)) + reply
	expect(t, replyTo(t, "openai", answer(200, largest)), model.Reply{Stop: model.Done, Text: "ok", Usage: used})
	expect(t, replyTo(t, "openai", answer(200, " "+largest)), model.Reply{Stop: model.Failed, Error: "limit of 16 MiB"})
}

func TestTheLongestBoundThatIsSent(t *testing.T) {
	for keyword, kind := range map[string]string{"minLength": "string", "maxLength": "string", "minItems": "array", "maxItems": "array"} {
		for bound, want := range map[int]bool{1000: true, 1001: false} {
			written := fmt.Sprintf(`%q:%d`, keyword, bound)
			reduced := schema.Reduce(fmt.Appendf(nil, `{"type":%q,"items":{"type":"string"},%s}`, kind, written), schema.Bounds)
			if strings.Contains(string(reduced.JSON), written) != want {
				t.Errorf("%s became %s", written, reduced.JSON)
			}
		}
	}
}
