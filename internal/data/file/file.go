// Package file describes the images and PDFs that a run holds. Values and records have only
// a file's reference, which is the object {digest, media_type, size}. Its bytes lie in the store.
package file

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/data/value"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 32 << 20

// PDF is the one media type of a file that is no image.
const PDF = "application/pdf"

// MediaTypes lists those that a file can have.
var MediaTypes = []string{PDF, "image/png", "image/jpeg", "image/gif", "image/webp"}

// ErrTooLarge refuses a file of more than [MaxBytes].
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MiB for a file", MaxBytes>>20)

// File is a reference, and encodes as one. A file on its way to the store also has its content.
type File struct {
	// Digest is the plain SHA-256 of the bytes, so that common tools can check a copy.
	Digest    value.Digest `json:"digest"`
	MediaType string       `json:"media_type"`
	Size      int64        `json:"size"`

	content string
}

// Of gives the file that has this content.
func Of(content, mediaType string) File {
	f, hash := File{MediaType: mediaType, Size: int64(len(content)), content: content}, sha256.New()
	for _, part := range f.Parts() {
		hash.Write(part)
	}
	hash.Sum(f.Digest[:0])
	return f
}

// Content is empty for a bare reference.
func (f File) Content() string { return f.content }

// Parts yields the content in numbered pieces, so that nothing needs a second copy of all of it.
// A piece is good until the next.
func (f File) Parts() func(yield func(int, []byte) bool) {
	const partBytes = 512 << 10
	return func(yield func(int, []byte) bool) {
		part := make([]byte, min(partBytes, len(f.content)))
		for n := 0; n*partBytes < len(f.content); n++ {
			if !yield(n, part[:copy(part, f.content[n*partBytes:])]) {
				return
			}
		}
	}
}

// Reference gives the file without its content.
func (f File) Reference() File {
	f.content = ""
	return f
}

// Value gives the reference as expressions read it.
func (f File) Value() map[string]any {
	return map[string]any{"digest": f.Digest.String(), "media_type": f.MediaType, "size": f.Size}
}

// Name is for those who want one. No name is stored, so it comes from the digest.
func (f File) Name() string {
	_, extension, _ := strings.Cut(f.MediaType, "/")
	return f.Digest.String()[:12] + "." + extension
}

// String describes the file to a person.
func (f File) String() string { return fmt.Sprintf("%s (%d bytes)", f.Name(), f.Size) }

// Named reads a value as a reference. Anyone can write one, so it does not show that there is such a file.
func Named(v any) (f File, ok bool) {
	object, _ := v.(map[string]any)
	digest, _ := object["digest"].(string)
	f.MediaType, _ = object["media_type"].(string)
	f.Size, _ = object["size"].(int64)
	return f, digest != "" && f.Digest.UnmarshalText([]byte(digest)) == nil
}
