package chat

import (
	"github.com/pawl/pawl/internal/backend/model/dialect"
	"github.com/pawl/pawl/internal/backend/model/wire"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/effect/model"
)

type filePart struct {
	Type  string `json:"type"`
	Image struct {
		URL *wire.Encoded `json:"url"`
	} `json:"image_url,omitzero"`
	File struct {
		Name string        `json:"filename"`
		Data *wire.Encoded `json:"file_data"`
	} `json:"file,omitzero"`
	DocumentURL *wire.Encoded `json:"document_url,omitzero"`
}

// userContent gives a user message's text, or its parts if it has files.
func (c client) userContent(request model.Request, m model.Message) any {
	if len(m.Files) == 0 {
		return m.Text
	}
	var parts []any
	for _, f := range m.Files {
		var part filePart
		switch url := wire.DataURL(request, f); {
		case f.MediaType != file.PDF || c.Has(dialect.PDFsAsImages):
			part.Type, part.Image.URL = "image_url", url
		case c.Has(dialect.PDFsAsDocuments):
			part.Type, part.DocumentURL = "document_url", url
		default:
			part.Type, part.File.Name, part.File.Data = "file", f.Name(), url
		}
		parts = append(parts, part)
	}
	if m.Text != "" {
		parts = append(parts, textPart{"text", m.Text})
	}
	return parts
}
