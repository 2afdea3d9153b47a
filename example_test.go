package pawl_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/pawl/pawl"
)

var files = fstest.MapFS{"pay.yaml": {Data: []byte(`
pawl: 1
name: pay
model: go/clerk
tools:
  pay: {func: bank.pay}
rules:
  large: {tools: [pay], require: args.cents <= 10000, else: approve}
start: read
states:
  read:
    ask: How much does the invoice ask for?
    see: {invoice: input.invoice}
    output: {type: object, required: [cents], properties: {cents: {type: integer}}}
    next: pay
  pay: {call: pay, args: {cents: last.result.cents}, next: paid}
  paid: {end: success, result: last.result}
`)}}

type payment struct {
	Cents int64 `json:"cents"`
}

var pay = pawl.NewFunc("bank.pay", pawl.Write, func(_ context.Context, _ pawl.Call, p payment) (string, error) {
	return fmt.Sprintf("paid %d cents", p.Cents), nil
})

// clerk stands in for a model.
func clerk(context.Context, pawl.Request) (pawl.Reply, error) {
	return pawl.Reply{Text: `{"cents": 25000}`}, nil
}

// open gives a runtime on a scratch store, with the machine loaded.
func open(onEvent func(pawl.Event)) (rt *pawl.Runtime, m *pawl.Machine, done func()) {
	dir, err := os.MkdirTemp("", "pawl")
	check(err)
	rt, err = pawl.Open(context.Background(), pawl.Config{
		Store:   filepath.Join(dir, "pawl.db"),
		Funcs:   []pawl.Func{pay},
		Models:  map[string]pawl.Model{"go/clerk": clerk},
		OnEvent: onEvent,
	})
	check(err)
	m, err = rt.LoadFS(files, "pay.yaml")
	check(err)
	return rt, m, func() { check(errors.Join(rt.Close(), os.RemoveAll(dir))) }
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

var invoice = pawl.Options{Input: map[string]string{"invoice": "Please pay 250.00."}}

func Example() {
	ctx := context.Background()
	rt, m, done := open(nil)
	defer done()

	run, err := rt.Run(ctx, m, invoice)
	check(err)
	wait := run.Waiting[0]
	fmt.Println(run.Status, "for", wait.Kind, "of", wait.Tool, string(wait.Args))

	yes := pawl.Decision{ID: wait.ID, By: pawl.Person{Name: "treasurer"}}
	check(rt.Approve(ctx, run.ID, yes))
	fmt.Println("a second approval is refused:", errors.Is(rt.Approve(ctx, run.ID, yes), pawl.ErrRefused))

	run, err = rt.Resume(ctx, run.ID)
	check(err)
	fmt.Println(run.Status, run.Path, string(run.Result))
	// Output:
	// waiting for approval of pay {"cents":25000}
	// a second approval is refused: true
	// succeeded [read pay paid] "paid 25000 cents"
}

func ExampleNewFunc() {
	type order struct {
		ID   string `json:"id" jsonschema:"the order's number"`
		Note string `json:"note,omitempty"`
	}
	f := pawl.NewFunc("shop.cancel", pawl.Idempotent, func(_ context.Context, _ pawl.Call, o order) (bool, error) {
		if o.ID == "" {
			return false, pawl.Refuse(errors.New("there is no such order"))
		}
		return true, nil
	})
	fmt.Println(f.Args)
	// Output:
	// {"type":"object","properties":{"id":{"type":"string","description":"the order's number"},"note":{"type":"string"}},"required":["id"],"additionalProperties":false}
}

func ExampleRuntime_Events() {
	ctx := context.Background()
	rt, m, done := open(nil)
	defer done()
	run, err := rt.Run(ctx, m, invoice)
	check(err)

	for event, err := range rt.Events(ctx, run.ID) {
		check(err)
		if event.State == "pay" {
			fmt.Println(event.Record, event.Kind)
		}
	}
	// Output:
	// 1 enter
	// 1 admit
	// 1 request
}

func ExampleConfig_onEvent() {
	ctx := context.Background()
	rt, m, done := open(func(e pawl.Event) {
		if e.Kind == "enter" || e.Kind == "veto" || e.Kind == "end" {
			fmt.Println(e.Kind, e.State)
		}
	})
	defer done()
	run, err := rt.Run(ctx, m, invoice)
	check(err)
	check(rt.Reject(ctx, run.ID, pawl.Decision{By: pawl.Person{Name: "treasurer"}}))
	run, err = rt.Resume(ctx, run.ID)
	check(err)
	fmt.Println(run.Status, run.Cause)
	// Output:
	// enter read
	// enter pay
	// veto pay
	// end pay
	// failed denied
}
