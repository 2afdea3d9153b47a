package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/runner/inforce"
	"github.com/pawl/pawl/internal/serve/service"
)

// Explained is what every change to what is in force may carry.
type Explained struct {
	Note string `json:"note,omitzero" maxLength:"500" doc:"A comment, recorded with the change. No erasure reaches it."`
}

type setPolicy struct {
	_ struct{} `additionalProperties:"false"`
	Explained
	Policy any `json:"policy" doc:"The text of a policy's file, or the policy as an object."`
}

type clearPolicy struct {
	_ struct{} `additionalProperties:"false"`
	Explained
	Machine string `json:"machine,omitzero" doc:"With this, the policy stays, and the definition with which that machine was last served stops binding its other runs."`
}

type pause struct {
	_ struct{} `additionalProperties:"false"`
	Explained
	Machine string `json:"machine,omitzero" doc:"Only the runs of this machine, and their descendants."`
	Tool    string `json:"tool,omitzero" doc:"Only the calls of this tool."`
}

func (p pause) change(action inforce.Action) inforce.Change {
	return inforce.Change{Action: action, Machine: p.Machine, Tool: p.Tool, Note: p.Note}
}

func (a *API) policyRoutes() {
	route(a, service.ReadAll, huma.Operation{
		OperationID: "policy", Method: http.MethodGet, Path: "/policy", Tags: []string{"Policy"}, Summary: "Show the policy, the pauses, and who changed them",
	}, func(ctx context.Context, who core.Person, _ *struct{}) (*body[report.InForce], error) {
		return answer(a.service.InForce(ctx, who))
	})
	route(a, service.Govern, changeOperation("setPolicy", "/policy", "Set the policy that binds every run"),
		func(ctx context.Context, who core.Person, in *struct{ Body setPolicy }) (*body[report.Changed], error) {
			return answer(a.service.SetPolicy(ctx, who, []byte(value.Text(in.Body.Policy)), in.Body.Note))
		})
	change(a, changeOperation("clearPolicy", "/policy/clear", "Remove the policy"), func(b clearPolicy) inforce.Change { return inforce.Clearing(b.Machine, b.Note) })
	change(a, changeOperation("pause", "/pause", "Let no further write start"), func(b pause) inforce.Change { return b.change(inforce.Pause) })
	change(a, changeOperation("unpause", "/unpause", "Lift the pauses that match, or all"), func(b pause) inforce.Change { return b.change(inforce.Unpause) })
}

func changeOperation(id, path, summary string) huma.Operation {
	return huma.Operation{
		OperationID: id, Method: http.MethodPost, Path: path, Tags: []string{"Policy"}, Summary: summary,
		Description: "Once it has answered, no process puts a call to the gate without the change.",
	}
}

func change[B any](a *API, op huma.Operation, meant func(B) inforce.Change) {
	route(a, service.Govern, op, func(ctx context.Context, who core.Person, in *struct{ Body *B }) (*body[report.Changed], error) {
		if in.Body == nil {
			in.Body = new(B)
		}
		return answer(a.service.Change(ctx, who, meant(*in.Body)))
	})
}
