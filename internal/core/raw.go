package core

import (
	"cmp"

	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Whoever proposed a call gets its result as the tool gave it, and expressions read the
// parsed value. A record holds the second only if it can't be read from the first.

func holdsValueTwice(r *tool.Result) bool { return r != nil && r.Raw != nil && r.Raw.HoldsValue }

// restoreValue completes a result that has been read from a record.
func restoreValue(r *tool.Result) {
	if holdsValueTwice(r) {
		r.Value = r.Raw.Value()
	}
}

// keepRaw notes what the tool gave, if an event ends the call on its own result. A result
// that does not fit the tool's schema is shown to nobody.
func (c *call) keepRaw(in *Input, e *Event) {
	if e.Kind != EventSettle && e.Kind != EventUnknown {
		return
	}
	c.raw, c.files = nil, nil
	if in.Result != nil && in.ID == c.id && e.Outcome != machine.Invalid {
		c.raw, c.files = in.Result.Raw, references(in.Result.Files)
	}
}

// withRaw gives what a model reads of a settled call, of which pawl would say told.
func (c *call) withRaw(told string) string {
	switch e := c.settled; {
	case c.raw == nil:
		return told
	case e.Outcome == machine.Succeeded:
		return c.raw.ForModel()
	case c.raw.Text != "": // What went wrong is in the exit status and the log.
		return told + "\n" + c.raw.Text
	case e.Status == Unknown:
		return "the call may have taken effect: " + cmp.Or(c.raw.ForModel(), e.Error)
	}
	return cmp.Or(c.raw.ForModel(), told)
}
