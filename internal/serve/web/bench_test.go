package web

import (
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/app"
	"github.com/pawl/pawl/internal/backend/store/postgres"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/service"
	"github.com/pawl/pawl/internal/serve/service/servicetest"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// BenchmarkLists draws each list from a store of 1,000 runs and from one of 100,000, a twentieth
// of which wait for a person. It reports the second's time as a multiple of the first's.
func BenchmarkLists(b *testing.B) {
	pages := []string{
		"/inbox", "/inbox?search=order-500", "/inbox?search=acme", "/runs", "/runs?search=order-500", "/runs?search=acme+order-500", "/runs?search=acme",
		"/runs?status=waiting", "/runs?machine=orders&state=odd", "/runs?starter=app", "/runs?since=1h", "/runs?until=2020-01-01",
	}
	for _, kind := range []string{"sqlite", "postgres"} {
		b.Run(kind, func(b *testing.B) {
			small, large := filledSite(b, kind, 1000), filledSite(b, kind, 100_000)
			for _, path := range pages {
				b.Run(path[1:], func(b *testing.B) {
					var inSmall, inLarge time.Duration
					for b.Loop() {
						inSmall, inLarge = inSmall+small(path), inLarge+large(path)
					}
					b.ReportMetric(float64(inLarge)/float64(inSmall), "times")
					b.ReportMetric(inLarge.Seconds()*1000/float64(b.N), "ms/page")
				})
			}
		})
	}
}

const orders = `
pawl: 1
name: orders
labels: {order: input.order}
tools: {pay: {exec: ["true"]}}
rules: {asked: {tools: [pay], else: approve}}
start: route
states:
  route: {next: [{if: input.n % 20 == 0, to: paying}, {if: input.n == 7, to: odd}, {to: done}]}
  paying: {call: pay, next: done}
  odd: {end: failure}
  done: {end: success}
`

func filledSite(b *testing.B, kind string, runs int) (draw func(path string) time.Duration) {
	config := app.Config{Store: filepath.Join(b.TempDir(), "pawl.db"), Key: filepath.Join(b.TempDir(), "key")}
	if kind == "postgres" {
		postgres.Register()
		config.Store = testenv.Postgres(b)
	}
	r := must.Value(app.Open(b.Context(), config))
	b.Cleanup(func() { must.NoError(b, r.Store.Close()) })
	m := must.Value(machine.Load("orders.yaml", []byte(orders), nil))
	var starting errgroup.Group
	starting.SetLimit(64)
	for n := range runs {
		starting.Go(func() error {
			input := map[string]any{"n": int64(n), "order": fmt.Sprint("order-", n), "vendor": "Acme"}
			_, err := r.Start(b.Context(), m, runner.Options{Input: input, Principal: servicetest.App})
			return err
		})
	}
	must.NoError(b, starting.Wait())
	if kind == "postgres" { // The server would do so by itself within a minute.
		conn := must.Value(pgx.Connect(b.Context(), config.Store))
		must.Value(conn.Exec(b.Context(), "VACUUM ANALYZE"))
		must.NoError(b, conn.Close(b.Context()))
	}
	s := service.New(service.Config{Runner: r, Log: slog.New(slog.DiscardHandler)})
	f := &fixture{site: New(s, nil, "")}
	session := must.Value(s.Tokens.SignIn(b.Context(), must.Value(s.Tokens.Create(b.Context(), "ann", []string{token.Approver}))))
	return func(path string) time.Duration {
		began := time.Now()
		if answer := f.send(session, path, nil); answer.StatusCode != http.StatusOK {
			b.Fatal(answer.html)
		}
		return time.Since(began)
	}
}
