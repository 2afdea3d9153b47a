package telemetry

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/pawl/pawl/internal/backend/secret"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/effect/tool"
)

// captured gives the attributes that an effect and its answer put on a span.
func captured(t *testing.T, e core.Effect, in *core.Input) map[string]string {
	_, span := sdk.NewTracerProvider(sdk.WithSampler(sdk.AlwaysSample()), sdk.WithRawSpanLimits(sdk.SpanLimits{AttributeValueLengthLimit: -1, AttributeCountLimit: -1})).
		Tracer("test").Start(t.Context(), "test")
	got := map[string]string{"error": content{new(secret.Set)}.add(span, e, in)}
	for _, a := range span.(sdk.ReadOnlySpan).Attributes() {
		got[string(a.Key)] = a.Value.AsString()
	}
	return got
}

func TestTheLongestText(t *testing.T) {
	for _, size := range []int{8000, 8001} {
		s := strings.Repeat("é", size)
		quoted := strings.Repeat("é", size-2) // A tool's values are given as JSON.
		asked := captured(t, core.Effect{Request: &model.Request{Instructions: s, See: []byte(s)}}, &core.Input{Reply: &model.Reply{Text: s, Error: s}})
		for key, got := range asked {
			if strings.Count(got, "é") != 8000 || strings.Contains(got, "é…") != (size > 8000) {
				t.Errorf("of %d characters, %s has %d", size, key, strings.Count(got, "é"))
			}
		}
		got := captured(t, core.Effect{}, &core.Input{Result: &tool.Result{Value: quoted}})["gen_ai.tool.call.result"]
		if want := map[int]string{8000: `"`, 8001: "…"}[size]; got != `"`+quoted+want || len(asked) != 4 {
			t.Errorf("of %d characters, a result has %d bytes, and a request %d texts", size, len(got), len(asked))
		}
	}
}

func TestTheLongestThread(t *testing.T) {
	for size, first := range map[int]int{20: 1, 21: 2} {
		request := &model.Request{}
		for i := range size {
			request.Thread = append(request.Thread, model.Message{Role: model.User, Text: fmt.Sprintf("(%d)", i+1)})
		}
		got := captured(t, core.Effect{Request: request}, nil)["gen_ai.input.messages"]
		if strings.Count(got, "(") != 20 || !strings.Contains(got, fmt.Sprintf("(%d)", first)) || !strings.Contains(got, fmt.Sprintf("(%d)", size)) {
			t.Errorf("%d messages gave %s", size, got)
		}
	}
}

// slow is a collector that takes so long over each batch.
type slow time.Duration

func (s slow) ExportSpans(context.Context, []sdk.ReadOnlySpan) error {
	time.Sleep(time.Duration(s))
	return nil
}

func (slow) Shutdown(context.Context) error { return nil }

func TestTheLongestWaitAtExit(t *testing.T) {
	setOnly(t)
	for _, delay := range []time.Duration{3*time.Second - 1, 3*time.Second + 1} {
		synctest.Test(t, func(t *testing.T) {
			var problem error
			tracer := &Tracer{provider: sdk.NewTracerProvider(sdk.WithBatcher(slow(delay))), complain: func(err error) { problem = err }}
			_, span := tracer.provider.Tracer("test").Start(t.Context(), "test")
			span.End()
			began := time.Now()
			tracer.Close()
			if took := time.Since(began); took != min(delay, 3*time.Second) || (problem != nil) != (delay > took) {
				t.Errorf("a collector that needs %s was given %s, and the warning is %v", delay, took, problem)
			}
			time.Sleep(delay)
		})
	}
}

func TestTheLongestWaitOfAScrape(t *testing.T) {
	for _, delay := range []time.Duration{time.Second - 1, time.Second + 1} {
		synctest.Test(t, func(t *testing.T) {
			h, began := newHealthGauges(nil), time.Now()
			go func() {
				defer close(<-h.asks)
				time.Sleep(delay)
			}()
			h.Collect(nil)
			if time.Since(began) != min(delay, time.Second) {
				t.Errorf("figures that need %s were waited for for %s", delay, time.Since(began))
			}
			time.Sleep(delay)
		})
	}
}
