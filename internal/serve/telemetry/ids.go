package telemetry

import (
	"context"
	"crypto/rand"

	"go.opentelemetry.io/otel/trace"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/journal"
)

// ids works out the ids of a run's span from the run, so that every process which
// touches it adds to one trace, with nothing stored. Other spans' ids are random.
type ids struct{}

type digestKey struct{}

// forRun is the context in which a run's own span is started. The time tells apart
// the runs that different stores have under one id.
func forRun(ctx context.Context, run journal.Run) context.Context {
	return context.WithValue(ctx, digestKey{}, value.Sum("pawl/span/1", value.Canonical([]any{string(run.ID), run.Started.UnixMilli()})))
}

func (ids) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	digest, fixed := ctx.Value(digestKey{}).(value.Digest)
	if !fixed {
		rand.Read(digest[:])
	}
	return trace.TraceID(digest[:16]), trace.SpanID(digest[16:24])
}

func (i ids) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, id := i.NewIDs(ctx)
	return id
}
