package telemetry

import (
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/serve/telemetry/otlptest"
	"github.com/pawl/pawl/internal/testing/must"
)

// setOnly leaves none of the developer's own OTEL_* variables set.
func setOnly(t testing.TB, settings ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
			must.NoError(t, os.Unsetenv(name))
		}
	}
	for _, s := range settings {
		name, value, _ := strings.Cut(s, "=")
		t.Setenv("OTEL_"+name, value)
	}
}

// traced does something under a tracer of its own, as another process would.
func traced(t testing.TB, f *servicetest.Fixture, do func()) {
	tracer, err := NewTracer(t.Context(), f.Runner.Store, "test", f.Log)
	must.NoError(t, err)
	defer tracer.Close()
	f.Runner.Observers = []runner.Observer{tracer}
	do()
}

// approvedChild takes a run through a child's approval, in three parts.
func approvedChild(t *testing.T, f *servicetest.Fixture) {
	id := f.Begin("boss", `{"cents": 500}`)
	drive := func() { must.NoError(t, service.Drive(t.Context(), f.Runner, id)) }
	traced(t, f, drive)
	traced(t, f, func() {
		_, err := f.Decide(t.Context(), servicetest.Admin, id, core.Input{Kind: core.InputApprove})
		must.NoError(t, err)
	})
	traced(t, f, drive)
}

var approvedChildSpans = []string{
	"invoke_agent boss",
	"invoke_agent boss > drive boss",
	"invoke_agent boss > drive boss",
	"invoke_agent boss > invoke_agent pay",
	"invoke_agent boss > invoke_agent pay > approval approved",
	"invoke_agent boss > invoke_agent pay > approval requested",
	"invoke_agent boss > invoke_agent pay > drive pay",
	"invoke_agent boss > invoke_agent pay > drive pay",
	"invoke_agent boss > invoke_agent pay > drive pay > execute_tool pay",
}

func TestARunAndItsChildAreOneTraceAcrossTracers(t *testing.T) {
	receiver := otlptest.New(t)
	setOnly(t, "EXPORTER_OTLP_ENDPOINT="+receiver.URL)
	approvedChild(t, servicetest.New(t))
	if got := receiver.Paths(); !slices.Equal(got, approvedChildSpans) {
		t.Errorf("the spans are:\n%s", strings.Join(got, "\n"))
	}
}

func TestSamplingKeepsOrDropsWholeRuns(t *testing.T) {
	const runs = 30
	receiver, f := otlptest.New(t), servicetest.New(t)
	setOnly(t, "EXPORTER_OTLP_TRACES_ENDPOINT="+receiver.URL+"/v1/traces", "TRACES_SAMPLER=parentbased_traceidratio", "TRACES_SAMPLER_ARG=0.5")
	for range runs {
		approvedChild(t, f)
	}
	sizes := map[string]int{}
	for _, s := range receiver.Spans() {
		sizes[s.Trace]++
	}
	for _, n := range sizes {
		if n != len(approvedChildSpans) {
			t.Errorf("a trace has %d spans", n)
		}
	}
	if len(sizes) == 0 || len(sizes) == runs {
		t.Errorf("%d of %d runs were kept", len(sizes), runs)
	}
}

func TestNoTracerUnlessOneIsProperlyAskedFor(t *testing.T) {
	endpoint := "EXPORTER_OTLP_ENDPOINT=" + otlptest.New(t).URL
	for _, c := range []struct {
		settings []string
		problem  string
	}{
		{nil, ""},
		{[]string{"SERVICE_NAME=shop", "EXPORTER_OTLP_ENDPOINT= "}, ""},
		{[]string{endpoint, "SDK_DISABLED=TRUE"}, ""},
		{[]string{endpoint, "TRACES_EXPORTER=none"}, ""},
		{[]string{endpoint, "TRACES_EXPORTER=zipkin"}, "only otlp and none"},
		{[]string{endpoint, "EXPORTER_OTLP_PROTOCOL=grpc"}, "only http/protobuf"},
		{[]string{strings.Replace(endpoint, "http://", "", 1)}, "http or https URL"},
	} {
		setOnly(t, c.settings...)
		tracer, err := NewTracer(t.Context(), nil, "test", slog.New(slog.DiscardHandler))
		if tracer != nil || (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%q gave %v, %v", c.settings, tracer, err)
		}
	}
}

func TestAHeaderThatCannotBeReadIsNotLogged(t *testing.T) {
	setOnly(t, "EXPORTER_OTLP_ENDPOINT="+otlptest.New(t).URL, "EXPORTER_OTLP_HEADERS=Authorization: Bearer hush")
	var logged strings.Builder
	tracer, err := NewTracer(t.Context(), nil, "test", slog.New(slog.NewTextHandler(&logged, nil)))
	must.NoError(t, err)
	tracer.Close()
	if !strings.Contains(logged.String(), "parse headers") || strings.Contains(logged.String(), "hush") {
		t.Errorf("the log is %q", &logged)
	}
}
