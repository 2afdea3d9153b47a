package journal

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/pawl/pawl/internal/data/value"
)

const (
	sealDomain    = "pawl/seal/1"
	erasureDomain = "pawl/erasure/1"
)

// Seals are the signed statements that close a run. Either may be nil.
type Seals struct {
	Seal    *Seal
	Erasure *Erasure
}

// Seal says that a run ended with the record whose hash is Head.
type Seal struct {
	Head value.Digest `json:"head"`
	Signed
}

// Seal signs the chain's head.
func (c *Chain) Seal(key ed25519.PrivateKey) *Seal {
	s := &Seal{Head: c.Head}
	s.sign(key, s.message(c.Run))
	return s
}

// Holds reports whether the seal's key signed it for that run.
func (s *Seal) Holds(run RunID) bool { return s.holds(s.message(run)) }

func (s *Seal) message(run RunID) []byte {
	return message(sealDomain, map[string]any{"head": s.Head, "run": run})
}

// Erasure says that a run's payloads were dropped, and that no record follows
// Head. It names the definition and the children, as the payloads no longer can.
type Erasure struct {
	// At is the time, in milliseconds since 1970.
	At int64  `json:"at"`
	By string `json:"by"`
	// Children are in the order of their ids' bytes.
	Children   []RunID      `json:"children"`
	Definition value.Digest `json:"definition"`
	Head       value.Digest `json:"head"`
	Signed
}

// Sign signs the erasure for a run.
func (e *Erasure) Sign(run RunID, key ed25519.PrivateKey) { e.sign(key, e.message(run)) }

// Holds reports whether the erasure's key signed it for that run.
func (e *Erasure) Holds(run RunID) bool { return e.holds(e.message(run)) }

func (e *Erasure) message(run RunID) []byte {
	return message(erasureDomain, map[string]any{
		"at": e.At, "by": e.By, "children": e.Children, "definition": e.Definition, "head": e.Head, "run": run,
	})
}

func message(domain string, statement map[string]any) []byte {
	return append([]byte(domain+"\n"), value.Canonical(statement)...)
}

// Signed is who signed a statement, and the proof of it.
type Signed struct {
	Key       PublicKey `json:"key"`
	Signature Signature `json:"signature"`
}

func (s *Signed) sign(key ed25519.PrivateKey, message []byte) {
	s.Key, s.Signature = PublicKeyOf(key), Signature(ed25519.Sign(key, message))
}

func (s *Signed) holds(message []byte) bool {
	return ed25519.Verify(s.Key[:], message, s.Signature[:])
}

// PublicKey is an Ed25519 key. As text it is in OpenSSH's form, with no comment.
type PublicKey [ed25519.PublicKeySize]byte

// PublicKeyOf gives the public half of a key.
func PublicKeyOf(key ed25519.PrivateKey) PublicKey {
	return PublicKey(key.Public().(ed25519.PublicKey))
}

// What stands before a key in OpenSSH's form: as text, and inside the base64.
const (
	keyType   = "ssh-ed25519 "
	keyPrefix = "\x00\x00\x00\x0bssh-ed25519\x00\x00\x00\x20"
)

func (k PublicKey) String() string {
	return keyType + base64.StdEncoding.EncodeToString(append([]byte(keyPrefix), k[:]...))
}

// MarshalText implements [encoding.TextMarshaler].
func (k PublicKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (k *PublicKey) UnmarshalText(text []byte) error {
	blob, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(string(text), keyType))
	if copy(k[:], strings.TrimPrefix(string(blob), keyPrefix)); k.String() != string(text) {
		return errors.New("it is not an ssh-ed25519 key")
	}
	return nil
}

// Signature is an Ed25519 signature. As text it is 128 lower-case hex digits.
type Signature [ed25519.SignatureSize]byte

// MarshalText implements [encoding.TextMarshaler].
func (s Signature) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, s[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Signature) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(s)) {
		return errors.New("a signature has 128 hex digits")
	}
	_, err := hex.Decode(s[:], text)
	return err
}

// ReadSeals reads what a store kept, as JSON or as nothing. A damaged one reads as
// blank, so that it is the check that fails, and says where.
func ReadSeals(seal, erasure []byte) (seals Seals) {
	if seal != nil && value.Unmarshal(seal, &seals.Seal) != nil {
		seals.Seal = &Seal{}
	}
	if erasure != nil && value.Unmarshal(erasure, &seals.Erasure) != nil {
		seals.Erasure = &Erasure{}
	}
	return seals
}
