package functool_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/internal/backend/room"
	"github.com/pawl/pawl/internal/backend/tool/functool"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/testing/must"
)

func run(ctx context.Context, body func(context.Context) (any, error), late func(tool.Result)) tool.Result {
	f := tool.Func{Name: "f", Run: func(ctx context.Context, _ tool.Call) (any, error) { return body(ctx) }}
	results := make(chan tool.Result)
	go functool.Run(ctx, f, tool.Call{}, 30, func(r tool.Result) { results <- r }, late)
	return <-results
}

func returning(v any, err error) func(context.Context) (any, error) {
	return func(context.Context) (any, error) { return v, err }
}

func atTheEnd(v any, err error) func(context.Context) (any, error) {
	return func(ctx context.Context) (any, error) {
		<-ctx.Done()
		time.Sleep(time.Millisecond)
		return v, err
	}
}

type explosive struct{}

func (explosive) MarshalJSON() ([]byte, error) { panic("bang") }

func TestEnds(t *testing.T) {
	no := &tool.Refusal{Err: errors.New("no")}
	for name, c := range map[string]struct {
		body func(context.Context) (any, error)
		want tool.Result
	}{
		"nothing":       {returning(nil, nil), tool.Result{End: tool.Answered}},
		"text":          {returning("12\n", nil), tool.Result{End: tool.Answered, Value: "12\n"}},
		"exact":         {returning(json.RawMessage("9007199254740993"), nil), tool.Result{End: tool.Answered, Value: int64(9007199254740993)}},
		"too large":     {returning(strings.Repeat("a", 29), nil), tool.Result{End: tool.Answered, Unfit: "the output is larger than the limit of 30 bytes"}},
		"at the limit":  {returning(strings.Repeat("a", 28), nil), tool.Result{End: tool.Answered, Value: strings.Repeat("a", 28)}},
		"spaced out":    {returning(json.RawMessage(strings.Repeat(" ", 30)+"1"), nil), tool.Result{End: tool.Answered, Value: int64(1)}},
		"too much JSON": {returning(json.RawMessage(strings.Repeat("1", 31)), nil), tool.Result{End: tool.Answered, Unfit: "the output is larger than the limit of 30 bytes"}},
		"error":         {returning(1, errors.New("oh\xff")), tool.Result{End: tool.Answered, IsError: true, Error: "oh\uFFFD"}},
		"refusal":       {returning(nil, fmt.Errorf("well, %w", no)), tool.Result{End: tool.Refused, Error: "well, no"}},
		"panic":         {func(context.Context) (any, error) { panic(no) }, tool.Result{End: tool.Broken, Error: "f panicked: no"}},
		"result panics": {returning(explosive{}, nil), tool.Result{End: tool.Broken, Error: "f panicked: bang"}},
		"exit": {
			func(context.Context) (any, error) { runtime.Goexit(); return nil, nil },
			tool.Result{End: tool.Broken, Error: "f ended its goroutine without returning"},
		},
		"stopped":          {atTheEnd(nil, errors.New("half done")), tool.Result{End: tool.TimedOut, Error: "half done"}},
		"refused in grace": {atTheEnd(nil, no), tool.Result{End: tool.Refused, Error: "no"}},
		"done in grace":    {atTheEnd(true, nil), tool.Result{End: tool.Answered, Value: true}},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			got := run(ctx, c.body, func(tool.Result) { t.Errorf("%s: a late result", name) })
			if strings.Contains(got.Error, "panicked") != strings.Contains(got.Log, "functool_test.go") {
				t.Errorf("%s: the log is %q", name, got.Log)
			}
			if got.Log = ""; !reflect.DeepEqual(got, c.want) {
				t.Errorf("%s: got %+v", name, got)
			}
		})
	}
}

func TestResultThatIsNotJSON(t *testing.T) {
	for _, v := range []any{math.NaN(), make(chan int), "\xff", json.RawMessage(`{"a":1,"a":2}`)} {
		if got := run(t.Context(), returning(v, nil), nil); got.End != tool.Answered || got.Unfit == "" || got.Value != nil {
			t.Errorf("%v: got %+v", v, got)
		}
	}
}

func TestLateResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		finish, late := make(chan struct{}), make(chan tool.Result)
		got := run(ctx, func(context.Context) (any, error) {
			cancel()
			<-finish
			return "paid", nil
		}, func(result tool.Result) { late <- result })
		if got.End != tool.Broken {
			t.Errorf("got %+v", got)
		}
		close(finish)
		if got := <-late; !reflect.DeepEqual(got, tool.Result{End: tool.Answered, Value: "paid"}) {
			t.Errorf("late: got %+v", got)
		}
	})
}

func TestNothingStartsAfterTheEnd(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := run(ctx, returning("ran", nil), nil); got.End != tool.Refused {
		t.Errorf("got %+v", got)
	}
}

func TestALargeResultWaitsForMemoryAndIsNotLostMeanwhile(t *testing.T) {
	text := strings.Repeat("x", 1<<20)
	for _, returned := range []any{text, json.RawMessage(`"` + text + `"`)} {
		synctest.Test(t, func(t *testing.T) {
			memory := room.New(2 << 20)
			other, leave := memory.Enter(t.Context())
			must.NoError(t, room.Take(other, 2<<20))
			ctx, _ := memory.Enter(t.Context())
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			results := make(chan tool.Result, 1)
			f := tool.Func{Run: func(context.Context, tool.Call) (any, error) { return returned, nil }}
			go functool.Run(ctx, f, tool.Call{}, 4<<20, func(r tool.Result) { results <- r }, nil)
			if time.Sleep(time.Minute); len(results) > 0 {
				t.Errorf("a result of type %T came with no room for it", returned)
			}
			leave()
			if r := <-results; r.Value != text {
				t.Errorf("a result of type %T ended as %s", returned, r.End)
			}
		})
	}
}
