// Package evidence writes a run and its descendants as one file, and checks such
// a file with no store, model or tool. docs/reference/evidence.md specifies the file.
//
// It may import core and all below it, and no back end: checking needs no store.
package evidence

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

const (
	version      = 1
	maxLineBytes = 256 << 20
)

var errLongLine = fmt.Errorf("its line is longer than the limit of %d MiB", maxLineBytes>>20)

// line is any line of a file. Each kind of line sets only its own fields.
type line struct {
	Evidence int           `json:"evidence,omitzero"`
	Run      journal.RunID `json:"run"`

	Seq    *int64       `json:"seq,omitzero"`
	Kinds  []string     `json:"kinds,omitzero"`
	Hash   value.Digest `json:"hash,omitzero"`
	Digest value.Digest `json:"digest,omitzero"`
	Salt   string       `json:"salt,omitzero"`

	Seal    *journal.Seal    `json:"seal,omitzero"`
	Erasure *journal.Erasure `json:"erasure,omitzero"`

	// These come last, and stand in the file as the very bytes that were hashed.
	Definition jsontext.Value `json:"definition,omitzero"`
	Payload    jsontext.Value `json:"payload,omitzero"`

	// input is the payload's input if that has been parsed, or else nil.
	input *core.Input
}

func openingLine(run journal.RunID, definition []byte) line {
	return line{Evidence: version, Run: run, Definition: definition}
}

func recordLine(r journal.Record) line {
	return line{Run: r.Run, Seq: &r.Seq, Kinds: r.Kinds, Hash: r.Hash, Digest: r.Digest, Salt: hex.EncodeToString(r.Salt), Payload: r.Payload}
}

func (l *line) record() journal.Record {
	salt, _ := hex.DecodeString(l.Salt) // parse refuses one that does not read back
	return journal.Record{Run: l.Run, Seq: *l.Seq, Kinds: l.Kinds, Hash: l.Hash, Digest: l.Digest, Salt: salt, Payload: l.Payload}
}

func (l line) encode() ([]byte, error) {
	if l.Seq != nil && len(l.Payload) > 0 && len(l.Kinds) > 0 && l.Salt != "" {
		data, err := l.appendHead(make([]byte, 0, headBytes+len(l.Payload)))
		return append(append(data, l.Payload...), '}'), err
	}
	name, raw := `,"payload":`, l.Payload
	if len(l.Definition) > 0 {
		name, raw = `,"definition":`, l.Definition
	}
	l.Definition, l.Payload = nil, nil
	data, err := json.Marshal(l)
	if err == nil && len(raw) > 0 {
		data = append(append(append(data[:len(data)-1], name...), raw...), '}')
	}
	return data, err
}

// headBytes is about the size of a record's line without its payload.
const headBytes = 384

// appendHead writes a whole record's line up to its payload. Nearly all lines are of
// this kind, and the library would take most of a check's time over them.
func (l *line) appendHead(to []byte) ([]byte, error) {
	to, err := jsontext.AppendQuote(append(to, `{"run":`...), l.Run)
	to = append(strconv.AppendInt(append(to, `,"seq":`...), *l.Seq, 10), `,"kinds":[`...)
	for i := 0; i < len(l.Kinds) && err == nil; i++ {
		to, err = jsontext.AppendQuote(to, l.Kinds[i])
		to = append(to, ',')
	}
	to = hex.AppendEncode(append(to[:len(to)-1], `],"hash":"`...), l.Hash[:])
	to = hex.AppendEncode(append(to, `","digest":"`...), l.Digest[:])
	return append(append(append(to, `","salt":"`...), l.Salt...), `","payload":`...), err
}

// cutRecord is a fast parser for the lines that [line.appendHead] begins. It returns false for any other.
func cutRecord(data []byte) (_ *line, ok bool) {
	head, payload, _ := bytes.Cut(data, []byte(`","payload":`))
	rest := strings.TrimPrefix(string(head), `{"run":"`)
	until := func(mark string) (before string) {
		before, rest, _ = strings.Cut(rest, mark)
		return before
	}
	l := &line{Run: journal.RunID(until(`","seq":`))}
	seq, _ := strconv.ParseInt(until(`,"kinds":["`), 10, 64)
	l.Seq, l.Kinds = &seq, strings.Split(until(`"],"hash":"`), `","`)
	_ = l.Hash.UnmarshalText([]byte(until(`","digest":"`)))
	_ = l.Digest.UnmarshalText([]byte(until(`","salt":"`)))
	salt, _ := hex.DecodeString(rest)
	l.Salt = hex.EncodeToString(salt)
	l.Payload, ok = bytes.CutSuffix(payload, []byte("}"))
	// The errors above can be ignored, because a line that had any does not encode as the same bytes.
	exact, err := l.appendHead(make([]byte, 0, headBytes))
	return l, ok && err == nil && l.Salt != "" && bytes.Equal(exact, data[:len(data)-len(payload)])
}

// parse accepts only the bytes that encode gives for one kind of line, so that a
// line can hold nothing that is not checked.
func parse(data []byte) (line, error) {
	var l line
	err := json.Unmarshal(data, &l, json.RejectUnknownMembers(true))
	if l.Evidence > version {
		return l, fmt.Errorf("%w (evidence version %d, where this one knows up to %d); upgrade pawl", journal.ErrNewer, l.Evidence, version)
	} else if err != nil {
		return l, unreadable(err)
	}
	switch {
	case l.Evidence != 0:
		l = openingLine(l.Run, l.Definition)
	case l.Seq != nil:
		l = recordLine(l.record())
	case l.Seal != nil:
		l = line{Run: l.Run, Seal: l.Seal}
	case l.Erasure != nil:
		l = line{Run: l.Run, Erasure: l.Erasure}
	default:
		return l, errors.New("the line is no record, seal or erasure")
	}
	if exact, err := l.encode(); err != nil || !bytes.Equal(exact, data) {
		return l, errors.New("the line is not as pawl writes it: it has been edited or reformatted")
	}
	return l, nil
}

func unreadable(err error) error {
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		field := text.Clip(semantic.JSONPointer.LastToken(), 100)
		if errors.Is(err, json.ErrUnknownName) {
			return fmt.Errorf("the line has the unknown field %q", field)
		} else if field != "" {
			return fmt.Errorf("the line's %q is malformed", field)
		}
	}
	return errors.New("the line is not one whole JSON object: it is cut off, damaged or reformatted")
}
