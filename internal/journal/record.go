// Package journal defines a run's records, the hash chain over them, and the
// [Store] that keeps them. It does no I/O, and may import only data.
//
// # Format 1
//
// A run is a list of records, numbered from 0. Each has a header and a payload.
// H(domain, bytes) is SHA-256 over the domain, a line feed and the bytes.
//
// The payload is canonical JSON: RFC 8785, except that numbers keep every
// digit. With 16 random bytes of salt, its digest is
//
//	H("pawl/payload/1", salt ‖ payload)
//
// The header is this object, with digests in lower-case hex:
//
//	{"kinds":[KIND…],"payload":DIGEST,"prev":HASH,"run":RUN,"seq":N}
//
// kinds is the kind of the record's input, then each kind of event in it, once,
// in order. prev is the hash of the record before, or 32 zero bytes for the
// first. A record's hash is H("pawl/header/1", canonical header).
//
// The chain covers a payload through its digest alone. A payload and its salt
// can be dropped with the chain left whole, and what remains can't be tested
// against a guess.
//
// Nothing may follow the record whose kinds include "end". It is committed with a
// [Seal], and a chain without one is incomplete. An [Erasure] accounts for dropped
// payloads, and closes a chain too. Each has an Ed25519 signature over a domain, a
// line feed and a canonical object:
//
//	pawl/seal/1     {"head":HASH,"run":RUN}
//	pawl/erasure/1  {"at":MS,"by":NAME,"children":[RUN…],"definition":HASH,"head":HASH,"run":RUN}
package journal

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/data/value"
)

// Format is the version of the record format that this package writes.
const Format = 1

const (
	headerDomain  = "pawl/header/1"
	payloadDomain = "pawl/payload/1"
	sealKind      = "end"
	saltBytes     = 16
)

// RunID names a run within a store.
type RunID string

// Record is one link of a run's chain. The header's prev is not held here: it is
// the Hash of the record before.
type Record struct {
	Run     RunID
	Seq     int64
	Kinds   []string     // each of lower-case letters and underscores
	Digest  value.Digest // of Salt and Payload
	Hash    value.Digest // of the header
	Salt    []byte
	Payload []byte
}

// Bare reports whether the record is without its payload and salt.
func (r Record) Bare() bool { return len(r.Payload) == 0 && len(r.Salt) == 0 }

// Chain is the end of a run's chain. With only Run set, it is empty.
type Chain struct {
	Run    RunID
	Len    int64
	Head   value.Digest
	Sealed bool
}

// Extend adds a payload to the chain and returns its record.
func (c *Chain) Extend(kinds []string, payload []byte) Record {
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	r := Record{Run: c.Run, Seq: c.Len, Kinds: kinds, Salt: salt, Payload: payload}
	r.Digest = value.Sum(payloadDomain, salt, payload)
	r.Hash = c.hash(r)
	c.advance(r)
	return r
}

// Follow checks that r is the chain's next record, and adds it.
func (c *Chain) Follow(r Record) error { return c.follow(r, false) }

// FollowBare is Follow for a run whose payloads have been dropped. Only an
// [Erasure] makes such a chain valid.
func (c *Chain) FollowBare(r Record) error { return c.follow(r, true) }

func (c *Chain) follow(r Record, bare bool) error {
	var reason string
	switch {
	case c.Sealed:
		reason = "it follows the run's end"
	case r.Seq != c.Len:
		reason = fmt.Sprintf("it is missing, and record %d stands in its place", r.Seq)
	case r.Run != c.Run || r.Hash != c.hash(r):
		reason = "its header does not match its hash"
	case bare && !r.Bare():
		reason = "it has a payload, though those before it have none"
	case !bare && r.Bare():
		reason = "its payload is missing"
		//plant:lab corrupted_record false 3/3
	case !bare && (len(r.Salt) != saltBytes || r.Digest != value.Sum(payloadDomain, r.Salt, r.Payload)):
		reason = "its payload does not match its digest"
	default:
		c.advance(r)
		return nil
	}
	return &BrokenError{Run: c.Run, Seq: c.Len, Reason: reason}
}

func (c *Chain) advance(r Record) {
	c.Len, c.Head, c.Sealed = r.Seq+1, r.Hash, slices.Contains(r.Kinds, sealKind)
}

// hash writes the canonical header out directly: every step and every check
// passes through here.
func (c *Chain) hash(r Record) value.Digest {
	header := append(make([]byte, 0, 320), `{"kinds":[`...)
	for i, kind := range r.Kinds {
		if i > 0 {
			header = append(header, ',')
		}
		header = appendQuoted(header, kind)
	}
	header = hex.AppendEncode(append(header, `],"payload":"`...), r.Digest[:])
	header = hex.AppendEncode(append(header, `","prev":"`...), c.Head[:])
	header = appendQuoted(append(header, `","run":`...), string(r.Run))
	header = strconv.AppendInt(append(header, `,"seq":`...), r.Seq, 10)
	return value.Sum(headerDomain, append(header, '}'))
}

func appendQuoted(to []byte, s string) []byte {
	// Only a damaged record is not UTF-8, and its hash then fails to match.
	to, _ = jsontext.AppendQuote(to, s)
	return to
}

// ErrNewer says that something can't be read because a later release wrote it. It is no
// sign of damage.
var ErrNewer = errors.New("a newer release of pawl wrote it")

// BrokenError names the first record at which a chain does not hold, or can't be followed.
type BrokenError struct {
	Run    RunID
	Seq    int64
	Reason string
	// Newer says that nothing is known to be wrong: the cause is [ErrNewer].
	Newer bool
}

// Unreadable gives the error for a record that err keeps from being applied or derived again.
func Unreadable(run RunID, seq int64, err error) *BrokenError {
	return &BrokenError{Run: run, Seq: seq, Reason: err.Error(), Newer: errors.Is(err, ErrNewer)}
}

func (e *BrokenError) Error() string {
	if e.Newer {
		return fmt.Sprintf("the journal of run %s can't be read from record %d on: %s", e.Run, e.Seq, e.Reason)
	}
	return fmt.Sprintf("the journal of run %s is broken at record %d: %s", e.Run, e.Seq, e.Reason)
}

// Is lets [errors.Is] find [ErrNewer].
func (e *BrokenError) Is(target error) bool { return e.Newer && target == ErrNewer }
