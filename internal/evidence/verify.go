package evidence

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Verify checks an evidence file, a line at a time. With keys, every signature
// must be by one of them. Whatever the file holds gives a verdict: the error is
// for a reader that fails, or a context that ends.
func Verify(ctx context.Context, r io.Reader, keys ...journal.PublicKey) (Verdict, error) {
	read, stop := iter.Pull(lines(r))
	defer stop()
	v := &verifier{verdict: verdict{keys: keys}, read: read}
	return v.conclude(v.file(ctx))
}

type verifier struct {
	verdict
	read func() (parsedLine, bool)
	// next is the line that is to be checked, or nil at the end of the file.
	next   *line
	family []*machine.Machine
}

// advance takes the next line that is not blank. If it can't be parsed, the error
// names the record that should have come next.
func (v *verifier) advance(ctx context.Context, due *journal.Chain) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p, _ := v.read()
	v.line, v.next = p.number, p.line
	if p.malformed != nil {
		return journal.Unreadable(due.Run, due.Len, p.malformed)
	}
	return p.readErr
}

func (v *verifier) file(ctx context.Context) error {
	if err := v.advance(ctx, &journal.Chain{}); err != nil {
		return err
	} else if v.next == nil {
		v.line = 1
		return &journal.BrokenError{Reason: "the file is empty"}
	}
	v.Run = v.next.Run
	if v.next.Evidence == 0 {
		return &journal.BrokenError{Run: v.Run, Reason: "the file does not open with its definition"}
	}
	m, err := loadDefinition(v.next.Definition)
	if err != nil {
		first, _ := v.read()
		return unloadable(v.Run, cmp.Or(first.line, &line{}).Payload, err)
	} else if !bytes.Equal(m.Definition, v.next.Definition) {
		return &journal.BrokenError{Run: v.Run, Reason: "its definition is not as pawl writes it: it has been edited or reformatted"}
	}
	v.family = m.Family()
	top := v.open(v.Run, m, nil)
	if err := v.advance(ctx, &top.chain); err != nil {
		return err
	}
	if err := v.tree(ctx, top); err != nil || v.next == nil {
		return err
	}
	stray := &journal.BrokenError{Run: v.next.Run, Reason: "the line is out of place, or of a run that no parent started"}
	if v.next.Seq != nil {
		stray.Seq = *v.next.Seq
	}
	return stray
}

// tree checks a run's own lines, and then each of its children's, in the order of their ids.
func (v *verifier) tree(ctx context.Context, c *check) error {
	for id := c.chain.Run; v.next != nil && v.next.Run == id; {
		var err error
		switch l := v.next; {
		case l.Seq != nil:
			err = c.record(l.record(), l.input)
		case l.Seal != nil:
			err = c.seal(l.Seal)
		case l.Erasure != nil:
			err = c.erasure(l.Erasure)
		default:
			err = c.brokenAt(c.chain.Len, "a second definition stands in its place")
		}
		if err == nil {
			err = v.advance(ctx, &c.chain)
		}
		if err != nil {
			return err
		}
	}
	if l := v.next; l != nil && !c.sealed && !c.erased && (l.Seq == nil || *l.Seq != 0) {
		return c.brokenAt(c.chain.Len, "a line of the run %q stands in its place", text.Clip(string(l.Run), 200))
	}
	if err := c.close(); err != nil {
		return err
	}
	c.run = nil
	for _, id := range slices.Sorted(maps.Keys(c.children)) {
		switch t := c.children[id]; {
		case v.next != nil && v.next.Run == id:
			child := v.open(id, t.machine, t)
			child.family = v.family
			if err := v.tree(ctx, child); err != nil {
				return err
			}
		case t.required:
			return &journal.BrokenError{Run: id, Reason: fmt.Sprintf("it is missing, though %s has this child", c.chain.Run)}
		default:
			v.noteGap(id, 0, "it had not started, or it is left out")
		}
	}
	return nil
}
