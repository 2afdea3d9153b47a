package journal

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"time"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/data/value"
)

// Files is the part of a [Store] that keeps images and PDFs: each once, for as long as anyone holds it.
//
// [Store.Erase] ends the holds of the runs that it erases. A file of theirs that no other run
// holds is dropped with its uploads, in the same transaction.
type Files interface {
	// HoldFile keeps a file for a holder. The hold lapses at until, unless it is that of a run which
	// exists by then. Holding a file again puts that time off. It fails with ErrErased for a run that
	// has been, and with ErrNotFound for a bare reference to a file that is not stored.
	HoldFile(ctx context.Context, holder Holder, f file.File, until time.Time) error

	// Upload gives the reference of a file that an uploader holds at a time, or fails with ErrNotFound.
	Upload(ctx context.Context, uploader string, digest value.Digest, at time.Time) (file.File, error)

	// FilePart gives one of [file.File.Parts], or fails with ErrNotFound. It asks for no holder, so
	// the caller must know who may read the file.
	FilePart(ctx context.Context, digest value.Digest, number int) ([]byte, error)

	// SweepFiles ends the holds that have lapsed, and drops the files that they alone kept.
	SweepFiles(ctx context.Context, at time.Time) error
}

// Holder keeps a file in a store. Exactly one of its fields is set.
type Holder struct {
	Run      RunID
	Uploader string
}

// NoFile is a store's refusal of a file that it lacks.
func NoFile(digest value.Digest) error {
	return refusal{fmt.Errorf("the file %s: %w", digest, ErrNotFound)}
}

// CopyFile writes a stored file's bytes, a part at a time. It fails before the last part unless they have its digest.
func CopyFile(ctx context.Context, to io.Writer, store Files, f file.File) error {
	hash := sha256.New()
	for number, left := 0, f.Size; left > 0; number++ {
		part, err := store.FilePart(ctx, f.Digest, number)
		if err != nil {
			return err
		}
		hash.Write(part)
		left -= int64(len(part))
		if left <= 0 && value.Digest(hash.Sum(nil)) != f.Digest {
			return fmt.Errorf("the store's copy of the file %s is damaged", f.Digest)
		}
		if _, err := to.Write(part); err != nil {
			return err
		}
	}
	return nil
}
