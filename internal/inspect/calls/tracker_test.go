package calls

import (
	"slices"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/lang/machine"
)

func TestTrackerFollowsEachCallAndForgetsItAtItsEnd(t *testing.T) {
	var tracker Tracker
	for i, step := range []struct {
		event  core.Event
		call   Call
		change Change
	}{
		{core.Event{Kind: core.EventDeny, Tool: "pay", Name: "small"}, Call{"", "pay", 0}, Denied},
		{core.Event{Kind: core.EventDeny, Tool: "pay", Name: "known"}, Call{"", "pay", 0}, DeniedAgain},
		{core.Event{Kind: core.EventDecline}, Call{}, None},
		{core.Event{Kind: core.EventDeny, Tool: "pay", Name: "small"}, Call{"", "pay", 0}, Denied},
		{core.Event{Kind: core.EventAdmit, ID: "k-1", Tool: "pay"}, Call{"k-1", "pay", 0}, Admitted},
		{core.Event{Kind: core.EventRequest, ID: "k-1", Request: "k-1.2"}, Call{"k-1", "pay", 0}, Held},
		{core.Event{Kind: core.EventSetAside, ID: "k-1"}, Call{"k-1", "pay", 0}, SetAside},
		{core.Event{Kind: core.EventVote, Request: "k-1.2"}, Call{"k-1", "pay", 0}, Approved},
		{core.Event{Kind: core.EventAdmit, ID: "k-2", Tool: "pay"}, Call{"k-2", "pay", 0}, Admitted},
		{core.Event{Kind: core.EventUse, ID: "k-2", Request: "k-1.2"}, Call{"k-2", "pay", 0}, UsedApproval},
		{core.Event{Kind: core.EventDispatch, ID: "k-2"}, Call{"k-2", "pay", 1}, Started},
		{core.Event{Kind: core.EventRetry, ID: "k-2"}, Call{"k-2", "pay", 1}, Retrying},
		{core.Event{Kind: core.EventDispatch, ID: "k-2"}, Call{"k-2", "pay", 2}, Started},
		{core.Event{Kind: core.EventUnknown, ID: "k-2"}, Call{"k-2", "pay", 2}, Unknown},
		{core.Event{Kind: core.EventReconcile, ID: "k-2", Name: "k-3", Tool: "find"}, Call{"k-3", "find", 1}, Reconciling},
		{core.Event{Kind: core.EventSettle, ID: "k-3"}, Call{"k-3", "find", 1}, Settled},
		{core.Event{Kind: core.EventSettle, ID: "k-2"}, Call{"k-2", "pay", 2}, Settled},
		{core.Event{Kind: core.EventRetry}, Call{}, None},
	} {
		if call, change := tracker.Follow(&step.event); call != step.call || change != step.change {
			t.Errorf("event %d, %s, gives %v and the change %d; want %v and %d", i, step.event.Kind, call, change, step.call, step.change)
		}
	}
	if len(tracker.open) > 0 {
		t.Errorf("the tracker still keeps %v", tracker.open)
	}
}

func TestHistoryKeepsAReconcilingReadApartFromWhatAModelProposed(t *testing.T) {
	m := &machine.Machine{States: map[string]*machine.State{
		"think": {Work: machine.Ask, Thread: "chat"}, "do": {Work: machine.Act, Thread: "chat"},
	}}
	reply := &model.Reply{Calls: []model.Call{{Name: "pay", Args: `{"cents": 5}`}}}
	var h History
	h.Add(m, &core.Entry{Input: core.Input{Reply: reply}, Events: []core.Event{
		{Kind: core.EventEnter, State: "think"},
		{Kind: core.EventOutcome, Outcome: machine.Succeeded},
		{Kind: core.EventEnter, State: "do"},
		{Kind: core.EventAdmit, ID: "k-1", Tool: "pay", Args: map[string]any{"account": "main"}},
		{Kind: core.EventDispatch, ID: "k-1"},
		{Kind: core.EventUnknown, ID: "k-1"},
		{Kind: core.EventDeny, Tool: "find", Name: "closed"},
		{Kind: core.EventDeny, Tool: "find", Name: "late"},
	}})
	if len(h.Calls) != 2 {
		t.Fatalf("there are %d calls, want 2", len(h.Calls))
	}
	if pay := h.Calls[0]; pay.Status != core.Unknown || pay.Attempts != 1 || pay.Args["cents"] != int64(5) || pay.Args["account"] != "main" {
		t.Errorf("the proposed call is %+v", pay)
	}
	if find := h.Calls[1]; find.Tool != "find" || find.Status != StatusDenied || !slices.Equal(find.Rules, []string{"closed", "late"}) {
		t.Errorf("the read is %+v", find)
	}
}
