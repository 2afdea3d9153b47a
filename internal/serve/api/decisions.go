package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/serve/service"
)

// Noted is what every decision may carry.
type Noted struct {
	Note string `json:"note,omitzero" maxLength:"10000" doc:"A comment, recorded with the decision."`
}

// Aimed names what a decision is about.
type Aimed struct {
	ID string `json:"id,omitzero" maxLength:"200" doc:"The id under the run's waiting. It may be left out when one thing waits."`
}

type approve struct {
	_ struct{} `additionalProperties:"false"`
	Aimed
	Noted
	Args      map[string]any `json:"args,omitzero" doc:"The call's whole arguments, with your corrections to those under its amend. Bound ones may be left out."`
	Signature string         `json:"signature,omitzero" maxLength:"10000" doc:"An SSH signature of the request's digest, where the machine pins keys. With args, a request without it is told what to sign."`
}

type reject struct {
	_ struct{} `additionalProperties:"false"`
	Aimed
	Noted
}

type resolve struct {
	_ struct{} `additionalProperties:"false"`
	Aimed
	Noted
	Outcome   machine.Outcome `json:"outcome" enum:"succeeded,failed" doc:"Whether the call took effect, or did nothing."`
	Attempt   int             `json:"attempt,omitzero" minimum:"1" maximum:"1000000" doc:"The attempt under the run's waiting. With it, no other attempt can be settled."`
	Result    any             `json:"result,omitzero" doc:"The result of a call that succeeded, if it is known."`
	Signature string          `json:"signature,omitzero" maxLength:"10000" doc:"An SSH signature of the statement, where approving the call took one. A request without it is told what to sign."`
}

type signal struct {
	_ struct{} `additionalProperties:"false"`
	Noted
	ID      string `json:"id,omitzero" maxLength:"255" doc:"Your own id for this signal, which makes it safe to send again. The Idempotency-Key header does the same."`
	Name    string `json:"name" maxLength:"200" doc:"A signal that the machine declares."`
	Payload any    `json:"payload,omitzero" doc:"It must fit the signal's schema. The default is {}."`
}

type cancel struct {
	_ struct{} `additionalProperties:"false"`
	Noted
}

func (a *API) decisionRoutes() {
	decision(a, service.Judge, "approve", "Approve a call that waits", "Whoever started the run is refused (403). A correction that does not count leaves the call waiting as it was.", func(b approve) core.Input {
		in := core.Input{Kind: core.InputApprove, ID: b.ID, Note: b.Note, Signature: b.Signature}
		if b.Args != nil {
			in.Value = b.Args
		}
		return in
	})
	decision(a, service.Reject, "reject", "Reject a call that waits", "It takes someone who could approve the call, or the run's starter.", func(b reject) core.Input {
		return core.Input{Kind: core.InputReject, ID: b.ID, Note: b.Note}
	})
	decision(a, service.Judge, "resolve", "Say what became of a call whose outcome is unknown",
		"A call on which its agent has yet to report can be settled too, by its id. If the call needed approval, settling it needs the same people, who must all say the same.", func(b resolve) core.Input {
			return core.Input{Kind: core.InputResolve, ID: b.ID, Attempt: b.Attempt, Note: b.Note, Outcome: b.Outcome, Value: b.Result, Signature: b.Signature}
		})
	decision(a, service.Steer, "signal", "Send a run a signal", "A starter reaches its own runs. Without an id, each request is one more signal.", func(b signal) core.Input {
		return core.Input{Kind: core.InputSignal, Name: b.Name, Ticket: b.ID, Note: b.Note, Value: orEmpty(b.Payload)}
	})
	decision(a, service.Steer, "cancel", "Cancel a run: it starts nothing new", "A starter reaches its own runs.", func(b cancel) core.Input {
		return core.Input{Kind: core.InputCancel, Note: b.Note}
	})
	for _, name := range []string{"resolve", "signal"} {
		a.Spec().Paths[Prefix+"/runs/{run}/"+name].Post.RequestBody.Required = true
	}
}

func decision[B any](a *API, action service.Action, name, summary, more string, input func(B) core.Input) {
	route(a, action, huma.Operation{
		OperationID: name, Method: http.MethodPost, Path: "/runs/{run}/" + name, Tags: []string{"Decisions"}, Summary: summary,
		Description: "It answers once the decision is on disk. One that does not count is 409. " + more,
		Errors:      []int{http.StatusNotFound, http.StatusConflict, http.StatusGone},
	}, func(ctx context.Context, who core.Person, in *struct {
		OfRun
		Key  string `header:"Idempotency-Key" maxLength:"255" doc:"For a signal, its id, unless the body has one. Other decisions count once without it."`
		Body *B
	}) (*body[report.Run], error) {
		if in.Body == nil {
			in.Body = new(B)
		}
		decision := input(*in.Body)
		if decision.Kind == core.InputSignal {
			decision.Ticket = cmp.Or(decision.Ticket, strings.Trim(in.Key, `"`)) // The standard has it in quotes.
		}
		return answer(a.service.Decide(ctx, who, in.Run, decision))
	})
}
