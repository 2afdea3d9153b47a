package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/pawl/pawl/internal/serve/service"
)

// MaxEventBytes bounds the body of a webhook's delivery, which may hold a file.
const MaxEventBytes = 16 << 20

// WebhookPath is where a trigger takes its events.
func WebhookPath(machine, trigger string) string {
	return Prefix + "/machines/" + url.PathEscape(machine) + "/triggers/" + trigger
}

type delivery struct {
	OfMachine
	Trigger string `path:"trigger" doc:"The trigger's name."`
	RawBody []byte `contentType:"application/json"`
	header  http.Header
}

// Resolve implements [huma.Resolver]. Which headers matter depends on the trigger.
func (d *delivery) Resolve(ctx huma.Context) []error {
	r, _ := humago.Unwrap(ctx)
	d.header = r.Header
	return nil
}

func (a *API) triggerRoutes() {
	huma.Register(a.huma, huma.Operation{
		OperationID: "deliver", Method: http.MethodPost, Path: Prefix + "/machines/{machine}/triggers/{trigger}", Tags: []string{"Machines"},
		Summary:      "Deliver an event to a webhook trigger",
		Description:  "It needs no token, but the signature that the trigger names. It answers once the event's run is on disk, and is safe to repeat.",
		MaxBodyBytes: MaxEventBytes, BodyReadTimeout: bodyWithin, SkipValidateBody: true,
		Errors: []int{
			http.StatusBadRequest, http.StatusUnauthorized, http.StatusNotFound, http.StatusRequestTimeout, http.StatusConflict, http.StatusGone,
			http.StatusRequestEntityTooLarge, http.StatusTooManyRequests, http.StatusServiceUnavailable,
		},
	}, func(ctx context.Context, in *delivery) (*body[service.Receipt], error) {
		receipt, err := a.service.Deliver(ctx, in.Name, in.Trigger, in.header, in.RawBody)
		if err != nil {
			return nil, a.problem(ctx, err)
		}
		return answer(receipt, nil)
	})
}
