package responses

import (
	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/effect/model"
)

type inputPart struct {
	Type     string        `json:"type"`
	Text     string        `json:"text,omitzero"`
	ImageURL *wire.Encoded `json:"image_url,omitzero"`
	Detail   string        `json:"detail,omitzero"`
	Filename string        `json:"filename,omitzero"`
	FileData *wire.Encoded `json:"file_data,omitzero"`
}

// inputContent gives the text of a user message or a result, or its parts if it has files.
func inputContent(request model.Request, m model.Message) any {
	if len(m.Files) == 0 {
		return m.Text
	}
	var parts []inputPart
	for _, f := range m.Files {
		if url := wire.DataURL(request, f); f.MediaType == file.PDF {
			parts = append(parts, inputPart{Type: "input_file", Filename: f.Name(), FileData: url})
		} else {
			parts = append(parts, inputPart{Type: "input_image", ImageURL: url, Detail: "auto"})
		}
	}
	if m.Text != "" {
		parts = append(parts, inputPart{Type: "input_text", Text: m.Text})
	}
	return parts
}
