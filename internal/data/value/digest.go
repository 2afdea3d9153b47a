package value

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Digest is a SHA-256 hash. As text it is 64 lower-case hex digits.
type Digest [sha256.Size]byte

// Sum hashes domain, a line feed, then parts. Each kind of thing has a domain of
// its own, so that the digest of one kind never passes for another's.
func Sum(domain string, parts ...[]byte) Digest {
	h := sha256.New()
	h.Write([]byte(domain + "\n"))
	for _, part := range parts {
		h.Write(part)
	}
	var d Digest
	h.Sum(d[:0])
	return d
}

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Digest) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(d)) {
		return fmt.Errorf("a digest has %d hex digits, not %d", hex.EncodedLen(len(d)), len(text))
	}
	_, err := hex.Decode(d[:], text)
	return err
}
