package postgres

import (
	"encoding/hex"
	"time"

	"github.com/pawl/pawl/internal/data/value"
)

// bytea is how PostgreSQL reads bytes from JSON.
type bytea []byte

func (b bytea) MarshalText() ([]byte, error) { return hex.AppendEncode([]byte(`\x`), b), nil }

// orNull gives nil for no bytes.
func orNull[T ~string | ~[]byte](b T) bytea {
	if len(b) == 0 {
		return nil
	}
	return bytea(b)
}

func millis(t time.Time) time.Time { return t.Truncate(time.Millisecond).UTC() }

// timeColumn scans NULL as the zero time.
type timeColumn time.Time

func (c *timeColumn) Scan(src any) error {
	t, _ := src.(time.Time)
	*c = timeColumn(t.UTC())
	return nil
}

// digestColumn scans a digest. A damaged one reads as zero, so that it is the
// chain that fails, and names the record.
type digestColumn value.Digest

func (c *digestColumn) ScanBytes(b []byte) error {
	if len(b) == len(c) {
		*c = digestColumn(b)
	}
	return nil
}

// byteString scans bytea into a string.
type byteString string

func (c *byteString) ScanBytes(b []byte) error {
	*c = byteString(b)
	return nil
}
