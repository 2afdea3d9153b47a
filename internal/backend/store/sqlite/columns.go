package sqlite

import (
	"database/sql"
	"time"

	"github.com/pawl/pawl/internal/data/value"
)

func toMillis(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: !t.IsZero()}
}

// timeColumn scans what [toMillis] stored.
type timeColumn time.Time

func (c *timeColumn) Scan(src any) error {
	var millis sql.NullInt64
	err := millis.Scan(src)
	if millis.Valid {
		*c = timeColumn(time.UnixMilli(millis.Int64).UTC())
	}
	return err
}

// digestColumn scans a digest. A damaged one reads as zero, so that it is the
// chain that fails, and names the record.
type digestColumn value.Digest

func (c *digestColumn) Scan(src any) error {
	if b, ok := src.([]byte); ok && len(b) == len(c) {
		*c = digestColumn(b)
	}
	return nil
}
