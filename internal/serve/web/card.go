package web

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
)

const (
	// A run's page has mostCards calls at a time, and the inbox mostCardsEach of any one run.
	mostCards, mostCardsEach = 50, 5
	// A call with more than mostInboxBytes of JSON is read, and decided on, only on its run's page.
	mostInboxBytes = 256 << 10
	// A value with more JSON than foldBytes starts folded in the inbox.
	foldBytes = 400
)

// card is a call that needs a person, as one person sees it.
type card struct {
	service.Pending
	Plans []plan
	// Shown has its arguments, and then what its rules show.
	Shown []shown
	// Reject says that the reader has a form, and Approve that their approval or their word could count.
	Reject, Approve bool
	Driven, Trial   bool
	Large           bool
	// More counts its run's calls that are not shown.
	More int
	// Next is the page to come back to.
	Next string

	Votes    []decision
	SameKey  []runner.SameKey
	Messages []string
	Calls    []string
	// EarlierCalls counts those before Calls.
	EarlierCalls int
	// Result is the schema that an unknown call's result must fit, if any.
	Result string
}

type shown struct {
	// Rule is empty for the arguments.
	Rule  string
	Value any
	// Preview, unless empty, stands for the value while that is folded.
	Preview string
}

// Settle reports whether the call is to be settled, not approved.
func (c card) Settle() bool { return c.Kind != core.ForApproval }

// Correctable gives a field for each argument that an approver may correct.
func (c card) Correctable() (fields []field) {
	for _, name := range c.Amend {
		fields = append(fields, field{name, fieldText(c.Args[name])})
	}
	return fields
}

func (v *visit) cards(pending []service.Pending, inInbox bool) (cards []card, err error) {
	mostEach := mostCards
	if inInbox {
		mostEach = mostCardsEach
	}
	count, last := map[string]int{}, map[string]int{}
	for _, p := range pending {
		if count[p.Run]++; count[p.Run] > mostEach {
			cards[last[p.Run]].More++
			continue
		}
		c := card{Pending: p, Next: v.r.URL.RequestURI(), Trial: p.Of.Trial, Approve: p.Barred == "" || p.Barred == service.Unsigned}
		c.Reject = service.May(v.who, service.Judge) || !c.Settle() && service.May(v.who, service.Reject)
		c.show(inInbox)
		if c.Driven = v.service.Serves(p.Machine); p.Parent != "" {
			c.Driven, err = v.service.Drives(v.r.Context(), journal.RunID(p.Run))
		}
		if err := cmp.Or(err, v.addContext(&c)); err != nil {
			return nil, err
		}
		last[p.Run], cards = len(cards), append(cards, c)
	}
	return cards, nil
}

func (c *card) show(inInbox bool) {
	c.Shown = []shown{{Value: c.Args}}
	for _, need := range c.Needs {
		if need.See != nil {
			c.Shown = append(c.Shown, shown{Rule: need.Rule, Value: need.See})
		}
	}
	size := 0
	for i, s := range c.Shown {
		if len(c.Plans) == 0 {
			c.Plans = plansIn(s.Value)
		}
		written := value.Canonical(s.Value)
		if size += len(written); inInbox && len(written) > foldBytes {
			c.Shown[i].Preview = text.Clip(string(written), fieldChars)
		}
	}
	for _, call := range c.Unknown {
		size += len(value.Canonical(call.Args))
	}
	c.Large = inInbox && size > mostInboxBytes
}

// addContext adds what led to a call, and what others have said of it.
func (v *visit) addContext(c *card) (err error) {
	if c.Run != string(c.Of.Run) || len(c.Approvers) > 0 {
		run, all, err := v.decisions(journal.RunID(c.Run))
		if err != nil {
			return ignoreErased(err)
		}
		c.Of, c.Votes = service.BackgroundOf(run), slices.DeleteFunc(all, func(d decision) bool { return d.Call != c.ID })
	}
	if tool := c.Of.Machine.Tools[c.Tool]; c.Kind == core.ForUnknown && tool != nil && tool.Result != nil && tool.Result.Check(nil) != nil {
		c.Result = string(value.Canonical(tool.Result.Source.Value()))
	}
	for _, m := range c.Of.Messages {
		c.Messages = append(c.Messages, text.Clip(value.Text(m), lineChars))
	}
	c.EarlierCalls = c.Of.EarlierCalls
	for _, entry := range c.Of.Calls {
		if call, _ := entry.(map[string]any); call["tool"] != c.Tool || call["status"] == "succeeded" || !value.Equal(call["args"], any(c.Args)) {
			c.Calls = append(c.Calls, fmt.Sprint(call["tool"], " ", text.Clip(string(value.Canonical(call["args"])), fieldChars), ": ", call["status"]))
		}
	}
	if c.Key != (core.OnceKey{}) && service.May(v.who, service.ReadAll) {
		c.SameKey, err = v.service.CallsWithKey(v.r.Context(), v.who, c.Of.Machine.Scope, c.Key)
	}
	return err
}

// ignoreErased is for a run that has been erased since its card was listed.
func ignoreErased(err error) error {
	if errors.Is(err, journal.ErrErased) {
		return nil
	}
	return err
}
