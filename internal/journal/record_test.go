package journal_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

const run = "run \"é\"\x00<&>"

// sealed writes a run of three records, the first two with the same payload.
func sealed() (journal.Chain, []journal.Record) {
	chain := journal.Chain{Run: run}
	records := []journal.Record{
		chain.Extend([]string{"start", "enter"}, []byte(`{"n":9007199254740993}`)),
		chain.Extend([]string{"result"}, []byte(`{"n":9007199254740993}`)),
		chain.Extend([]string{"reply", "end"}, []byte(`{"text":"\u0000"}`)),
	}
	return chain, records
}

func follow(records []journal.Record) (journal.Chain, error) {
	chain := journal.Chain{Run: run}
	for _, r := range records {
		if err := chain.Follow(r); err != nil {
			return chain, err
		}
	}
	return chain, nil
}

func expectBroken(t *testing.T, records []journal.Record, at int, reason string) {
	t.Helper()
	chain, err := follow(records)
	broken, ok := errors.AsType[*journal.BrokenError](err)
	if !ok || broken.Seq != int64(at) || chain.Len != int64(at) || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v after %d records, want %q at record %d", err, chain.Len, reason, at)
	}
}

// The hashes here are worked out from the package comment alone.
func TestHashesFollowTheFormat(t *testing.T) {
	hash := func(domain, data string) string {
		sum := sha256.Sum256([]byte(domain + "\n" + data))
		return hex.EncodeToString(sum[:])
	}
	_, records := sealed()
	prev := strings.Repeat("0", 64)
	for seq, r := range records {
		digest := hash("pawl/payload/1", string(r.Salt)+string(r.Payload))
		header := value.Canonical(map[string]any{"run": run, "seq": seq, "kinds": r.Kinds, "prev": prev, "payload": digest})
		prev = hash("pawl/header/1", string(header))
		if len(r.Salt) != 16 || r.Digest.String() != digest || r.Hash.String() != prev {
			t.Errorf("record %d is %+v, want the digest %s and the hash %s", seq, r, digest, prev)
		}
	}
}

func TestEqualPayloadsHaveDifferentDigests(t *testing.T) {
	if _, r := sealed(); !bytes.Equal(r[0].Payload, r[1].Payload) || r[0].Digest == r[1].Digest {
		t.Error("a payload could be tested against a guess")
	}
}

func TestOnlyTheEndSeals(t *testing.T) {
	written, records := sealed()
	if chain, err := follow(records); err != nil || chain != written || !chain.Sealed {
		t.Errorf("the whole chain is %+v, %v; want %+v", chain, err, written)
	}
	if chain, err := follow(records[:2]); err != nil || chain.Sealed {
		t.Errorf("a cut-off chain is %+v, %v; want it valid and unsealed", chain, err)
	}
	expectBroken(t, append(records, written.Extend([]string{"result"}, []byte(`{}`))), 3, "follows the run's end")
}

func TestEveryChangeBreaksTheChain(t *testing.T) {
	for _, c := range []struct {
		name, reason string
		change       func(*journal.Record)
	}{
		{"run", "header", func(r *journal.Record) { r.Run = "other" }},
		{"seq", "missing", func(r *journal.Record) { r.Seq++ }},
		{"kinds", "header", func(r *journal.Record) { r.Kinds = append(r.Kinds, "end") }},
		{"digest", "header", func(r *journal.Record) { r.Digest[31] ^= 1 }},
		{"hash", "header", func(r *journal.Record) { r.Hash[0] ^= 1 }},
		{"salt", "payload", func(r *journal.Record) { r.Salt[0] ^= 1 }},
		{"payload", "payload", func(r *journal.Record) { r.Payload[2] ^= 1 }},
		{"salt moved into the payload", "payload", func(r *journal.Record) {
			r.Salt, r.Payload = nil, slices.Concat(r.Salt, r.Payload)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			for at := range 3 {
				_, records := sealed()
				c.change(&records[at])
				expectBroken(t, records, at, c.reason)
			}
		})
	}
}

func TestRecordsCannotMove(t *testing.T) {
	_, r := sealed()
	_, other := sealed()
	expectBroken(t, r[1:], 0, "missing")
	expectBroken(t, []journal.Record{r[0], r[2], r[1]}, 1, "missing")
	expectBroken(t, []journal.Record{r[0], r[0]}, 1, "missing")
	expectBroken(t, []journal.Record{r[0], other[1]}, 1, "header")
}
