package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/inspect/report"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
)

type onceKeys struct {
	_    struct{} `additionalProperties:"false"`
	Tool string   `json:"tool" minLength:"1"`
	Keys []any    `json:"keys" minItems:"1" nullable:"false" doc:"Each is a key, or the arguments of a call."`
}

func (a *API) limitRoutes() {
	s, tags := a.service, []string{"Limits"}
	route(a, service.ReadAll, huma.Operation{
		OperationID: "get-limits", Method: http.MethodGet, Path: "/limits", Tags: tags, Summary: "Say how much of each limit is used",
		Errors: []int{http.StatusNotFound},
	}, func(ctx context.Context, who core.Person, in *struct {
		Machine string `query:"machine" doc:"Only the limits of this machine and its descendants, and those of the policy."`
		Key     string `query:"key" doc:"Only the total of this key: text, or JSON for a list or an object."`
		Limit   int    `query:"limit" minimum:"1" maximum:"500" default:"50" doc:"The most totals to give of each limit."`
	}) (*body[report.Limits], error) {
		q := runner.UsageQuery{Most: in.Limit}
		if in.Key != "" {
			q.Key = runner.ParseLimitKey(in.Key)
		}
		return answer(s.Limits(ctx, who, in.Machine, q))
	})

	route(a, service.Govern, huma.Operation{
		OperationID: "add-once-keys", Method: http.MethodPost, Path: "/machines/{machine}/once", Tags: tags,
		Summary:     "Take once keys for work that was done before pawl",
		Description: "Nothing frees them again. Requests for approval that want one are withdrawn. It is safe to send again.",
		Errors:      []int{http.StatusNotFound},
	}, func(ctx context.Context, who core.Person, in *struct {
		OfMachine
		Body onceKeys
	}) (*body[runner.AddedKeys], error) {
		return answer(s.AddKeys(ctx, who, in.Name, in.Body.Tool, in.Body.Keys))
	})
}
