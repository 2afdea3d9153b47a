package pawl

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/pawl/pawl/internal/backend/intake"
	"github.com/pawl/pawl/internal/data/file"
)

// File is a PDF or an image that a state can attach. Put one anywhere in a run's input, a signal's
// payload or a function's result: the store keeps its bytes, and the run has its reference. Its fields are:
//
//	Digest    [32]byte // the SHA-256 of its bytes
//	MediaType string
//	Size      int64
//
// Its method Content gives the bytes as a string. A File that was decoded from JSON has none.
type File = file.File

// NewFile makes a file of a PDF, PNG, JPEG, GIF or WebP of up to 32 MiB.
func NewFile(r io.Reader) (File, error) { return intake.Read(r, -1) }

// ReadFile is [NewFile] for a path on this host. It opens any path, so don't pass it one from a remote caller or a model.
func ReadFile(path string) (File, error) {
	f, err := intake.OpenPath(path)
	if err != nil {
		return f, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// withFiles is a function's result as JSON, beside the files that it refers to.
type withFiles struct {
	json.RawMessage
	Files []File
}

// loadFiles gives the files of some messages their content.
func loadFiles(messages []Message, copyFile func(io.Writer, File) error) error {
	for _, m := range messages {
		for i, f := range m.Files {
			var content strings.Builder
			content.Grow(int(f.Size))
			if err := copyFile(&content, f); err != nil {
				return err
			}
			m.Files[i] = file.Of(content.String(), f.MediaType)
		}
	}
	return nil
}
