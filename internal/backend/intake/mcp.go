package intake

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
)

// leastEncodedBytes is less than any image takes. A shorter text might also be a key, which must stay.
const leastEncodedBytes = 24

// Blocks takes the base64 out of an MCP tool's result: that of its image, audio and resource
// blocks, and any copy of it in the structured content. A file leaves its reference, and other
// bytes a note of why they are left out. unfit is the first such reason.
func Blocks(result string) (rest string, files []file.File, unfit error) {
	rest = result
	for _, block := range gjson.Get(result, "content").Array() {
		encoded := block.Get("data")
		if block.Get("type").Str == "resource" {
			encoded = block.Get("resource.blob")
		}
		if len(encoded.Str) < leastEncodedBytes {
			continue
		}
		var left any
		if f, err := Decode(encoded.Str); err == nil {
			files, left = appendNew(files, f), f.Value()
		} else {
			left, unfit = "left out: "+err.Error(), cmp.Or(unfit, err)
		}
		rest = strings.ReplaceAll(rest, encoded.Raw, string(value.Canonical(left)))
	}
	return rest, files, unfit
}
