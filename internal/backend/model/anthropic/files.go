package anthropic

import (
	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/effect/model"
)

type source struct {
	Type      string        `json:"type"`
	MediaType string        `json:"media_type"`
	Data      *wire.Encoded `json:"data"`
}

// inputBlocks gives a user message or a result. Its files go first, as Anthropic advises.
func inputBlocks(request model.Request, m model.Message) (blocks []block) {
	for _, f := range m.Files {
		b := block{Type: "image", Source: &source{"base64", f.MediaType, wire.Base64(request, f)}}
		if f.MediaType == file.PDF {
			b.Type = "document"
		}
		blocks = append(blocks, b)
	}
	if m.Text != "" {
		blocks = append(blocks, textBlock(m.Text))
	}
	return blocks
}
