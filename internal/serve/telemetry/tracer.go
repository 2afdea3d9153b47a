package telemetry

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/notice"
)

// The attributes that several spans have.
const (
	operationKey = attribute.Key("gen_ai.operation.name")
	agentKey     = attribute.Key("gen_ai.agent.name")
	callKey      = attribute.Key("gen_ai.tool.call.id")
	toolKey      = attribute.Key("gen_ai.tool.name")
	statusKey    = attribute.Key("pawl.run.status")
	stateKey     = attribute.Key("pawl.state")
)

// Tracer is a [runner.Observer] that makes spans. No span is put in a context that
// a tool or a provider's library sees, so those add none.
type Tracer struct {
	tracer   trace.Tracer
	provider *sdk.TracerProvider
	store    journal.Store
	content  bool
	complain func(error)
}

// scope is a span under which others are started.
type scope struct {
	*Tracer
	span trace.Span
	// run names the run on every span.
	run []attribute.KeyValue
}

func (s scope) start(name string, kind trace.SpanKind, attributes ...attribute.KeyValue) trace.Span {
	_, span := s.tracer.Start(trace.ContextWithSpan(context.Background(), s.span), name,
		trace.WithSpanKind(kind), trace.WithAttributes(s.run...), trace.WithAttributes(attributes...))
	return span
}

// enter starts the span that covers a run's whole life. Any process may start it,
// to have a parent and the sampler's decision. Only the one that records the run's
// end ends it, and so sends it.
func (t *Tracer) enter(run *runner.Run) scope {
	lineage, err := journal.Lineage(context.Background(), t.store, run.ID())
	if err != nil {
		t.complain(err)
	}
	s := scope{Tracer: t, span: trace.SpanFromContext(context.Background())}
	for _, member := range lineage {
		s.run = []attribute.KeyValue{
			agentKey.String(member.Machine), attribute.String("pawl.run.id", string(member.ID)),
			attribute.String("gen_ai.conversation.id", string(lineage[0].ID)),
		}
		if member.Trial {
			s.run = append(s.run, attribute.Bool("pawl.run.trial", true))
		}
		_, s.span = t.tracer.Start(forRun(trace.ContextWithSpan(context.Background(), s.span), member), "invoke_agent "+member.Machine,
			trace.WithTimestamp(member.Started), trace.WithAttributes(s.run...),
			trace.WithAttributes(operationKey.String("invoke_agent"), attribute.String("gen_ai.agent.version", member.Definition.String())))
	}
	return s
}

// Committed implements [runner.Observer].
func (t *Tracer) Committed(run *runner.Run, entry *core.Entry) {
	var s scope
	for _, f := range factsOf(run.Run, entry) {
		if f.what == admitted { // The call's attempts have spans of their own.
			continue
		} else if s.span == nil {
			s = t.enter(run)
		}
		span := s.start(f.topic+" "+f.what, trace.SpanKindInternal)
		if f.id != "" {
			span.SetAttributes(callKey.String(f.id))
		}
		if f.tool != "" {
			span.SetAttributes(toolKey.String(f.tool))
		}
		if f.rules != nil {
			span.SetAttributes(attribute.StringSlice("pawl.rules", f.rules))
		}
		if f.outcome != "" && f.outcome != outcomeOK {
			fail(span, f.outcome, "")
		}
		span.End()
	}
	if end := notice.End(entry); end != nil {
		span := t.enter(run).span
		describe(span, run)
		if end.Status == core.Failed {
			fail(span, cmp.Or(string(end.Outcome), string(core.Failed)), "")
		}
		span.End()
	}
}

func describe(span trace.Span, run *runner.Run) {
	span.SetAttributes(statusKey.String(string(run.Status())))
	if state := run.State(); state != nil {
		span.SetAttributes(stateKey.String(state.Name))
	}
}

func fail(span trace.Span, kind, description string) {
	span.SetAttributes(attribute.String("error.type", kind))
	span.SetStatus(codes.Error, description)
}

// Driving implements [runner.Observer].
func (t *Tracer) Driving(run *runner.Run) runner.DriverObserver {
	s := t.enter(run)
	s.span = s.start("drive "+run.Machine().Name, trace.SpanKindInternal)
	return driveSpan{s, run}
}

type driveSpan struct {
	scope
	// driven may be read only by its driver's own goroutine.
	driven *runner.Run
}

func (s driveSpan) Done(err error) {
	describe(s.span, s.driven)
	if errors.Is(err, runner.ErrStopped) {
		fail(s.span, outcomeStopped, "")
	} else if err != nil {
		fail(s.span, "_OTHER", "")
	}
	s.span.End()
}

func (s driveSpan) Attempting(a runner.Attempt) func(*core.Input) {
	var span trace.Span
	if a.Request != nil {
		span = s.asking(a)
	} else {
		span = s.start("execute_tool "+a.Tool.Name, trace.SpanKindInternal, operationKey.String("execute_tool"),
			toolKey.String(a.Tool.Name), callKey.String(a.ID), attribute.String("gen_ai.tool.type", "function"),
			attribute.String("pawl.tool.effect", string(a.Tool.Effect)), attribute.Int("pawl.attempt", a.Attempt))
	}
	return func(in *core.Input) {
		defer span.End()
		if in != nil && in.Reply != nil && in.Reply.Stop != model.Failed && in.Reply.Stop != model.TimedOut {
			span.SetAttributes(
				attribute.Int64("gen_ai.usage.input_tokens", in.Reply.Usage.Input), attribute.Int64("gen_ai.usage.output_tokens", in.Reply.Usage.Output),
				attribute.StringSlice("gen_ai.response.finish_reasons", []string{finishReason(in.Reply)}))
		}
		var problem string
		if s.content && span.IsRecording() {
			problem = content{a.Secrets}.add(span, a.Effect, in)
		}
		if outcome := outcomeOf(in); outcome != outcomeOK {
			fail(span, outcome, problem)
		}
	}
}

func (s driveSpan) asking(a runner.Attempt) trace.Span {
	provider, name := modelOf(a.Model)
	output := "text"
	if a.Request.Output != nil {
		output = "json"
	}
	return s.start("chat "+name, trace.SpanKindClient, operationKey.String("chat"), stateKey.String(a.State.Name),
		attribute.String("gen_ai.provider.name", provider), attribute.String("gen_ai.request.model", name),
		attribute.Int64("gen_ai.request.max_tokens", a.Request.MaxTokens), attribute.String("gen_ai.output.type", output))
}

func finishReason(reply *model.Reply) string {
	switch {
	case len(reply.Calls) > 0:
		return "tool_call"
	case reply.Stop == model.Done:
		return "stop"
	case reply.Stop == model.CutOff:
		return "length"
	case reply.Stop == model.Refused:
		return "content_filter"
	}
	return "error"
}
