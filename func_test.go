package pawl_test

import (
	"context"
	"encoding/json"
	"errors"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/pawltest"
)

// callOnce runs a machine that passes its input to the function f. more is added to its tool.
func callOnce(t *testing.T, f pawl.Func, more, input string) (*pawltest.Harness, *pawl.Run) {
	t.Helper()
	h := pawltest.New(t, f)
	return h, h.Start(write(t, "m.yaml", `
pawl: 1
name: once
tools:
  f: {func: f, `+more+`}
start: call
states:
  call: {call: f, args: input, next: done}
  done: {end: success, result: last.result}
`), json.RawMessage(input))
}

func echo[T any](_ context.Context, _ pawl.Call, v T) (T, error) { return v, nil }

func TestSchemasFollowEncodingJSON(t *testing.T) {
	type mixed struct {
		Addr  netip.Addr      `json:"addr"`
		Any   any             `json:"any"`
		At    time.Time       `json:"at"`
		Big   *big.Int        `json:"big"`
		Bytes []byte          `json:"bytes"`
		Count uint64          `json:"count"`
		N     json.Number     `json:"n"`
		Raw   json.RawMessage `json:"raw"`
	}
	const input = `{"addr":"192.0.2.1","any":9007199254740993,"at":"2030-01-01T00:00:00Z","big":123456789012345678901234567890,` +
		`"bytes":"AAE=","count":18446744073709551615,"n":0.1234567890123456789012345678,"raw":{"k":["<\u0000",9007199254740993.5]}}`
	f := pawl.NewFunc("f", pawl.Write, echo[mixed])
	_, run := callOnce(t, f, "", input)
	expect(t, run.Error, "", string(run.Result), input)
	_, run = callOnce(t, f, "", strings.Replace(input, "2030-01-01T00:00:00Z", "noon", 1))
	expect(t, run.Cause, "denied")
}

func TestAResultMayHoldNilMapsAndSlices(t *testing.T) {
	type found struct {
		List []string       `json:"list"`
		Map  map[string]int `json:"map"`
	}
	_, run := callOnce(t, pawl.NewFunc("f", pawl.Write, func(context.Context, pawl.Call, struct{}) (found, error) { return found{}, nil }), "", "{}")
	expect(t, run.Error, "", string(run.Result), `{"list":null,"map":null}`)
}

func TestOnlyItsExactNameFillsAField(t *testing.T) {
	type order struct {
		Cents int64              `json:"cents"`
		Lines []payment          `json:"lines"`
		Named map[string]payment `json:"named"`
	}
	_, run := callOnce(t, pawl.NewFunc("f", pawl.Write, echo[order]), "args: {type: object}",
		`{"cents": 1, "centſ": 9, "lines": [{"CENTS": 9}], "named": {"A": {"Cents": 9}}}`)
	expect(t, string(run.Result), `{"cents":1,"lines":[{"cents":0}],"named":{"A":{"cents":0}}}`)
}

func TestAWriteIsUnknownUnlessItRefuses(t *testing.T) {
	failing := func(fail func() error) pawl.Func {
		return pawl.NewFunc("f", pawl.Write, func(context.Context, pawl.Call, payment) (string, error) { return "", fail() })
	}
	_, run := callOnce(t, failing(func() error { return pawl.Refuse(errors.New("no funds")) }), "", `{"cents": 1}`)
	expect(t, run.Status, pawl.Failed, run.Cause, "failed", run.Error, "no funds")

	// Arguments that the Go type can't hold never reach the function.
	_, run = callOnce(t, failing(func() error { panic("reached") }), "", `{"cents": 99999999999999999999}`)
	expect(t, run.Cause, "failed")

	h, run := callOnce(t, failing(func() error { return errors.New("lost") }), "", `{"cents": 1}`)
	expect(t, run.Waiting[0].Kind, "unknown", run.Waiting[0].Reason, "lost",
		h.Resolve(t.Context(), run.ID, byAnn, true, 7) != nil, true,
		h.Resolve(t.Context(), run.ID, byAnn, true, "receipt"), nil,
		string(h.Continue(run).Result), `"receipt"`)

	h, run = callOnce(t, failing(func() error { panic("oops") }), "", `{"cents": 1}`)
	expect(t, run.Waiting[0].Kind, "unknown", h.Resolve(t.Context(), run.ID, byAnn, false, nil), nil, h.Continue(run).Cause, "failed")
}

func TestOpenRefusesUnfitFunctions(t *testing.T) {
	for want, funcs := range map[string][]pawl.Func{
		"two functions are called bank.pay": {pay, pay},
		"needs a Name and a Run":            {{Name: "idle"}},
		`has the effect "Write"`:            {pawl.NewFunc("f", "Write", echo[payment])},
	} {
		if _, err := pawl.Open(t.Context(), pawl.Config{Store: t.TempDir() + "/pawl.db", Funcs: funcs}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestNewFuncPanicsOnATypeWithNoSchema(t *testing.T) {
	defer func() {
		message, _ := recover().(string)
		expect(t, strings.HasPrefix(message, "pawl: the function f: "), true)
	}()
	pawl.NewFunc("f", pawl.Read, echo[chan int])
}
