package provider_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/model/provider"
	"github.com/pawl/pawl/internal/effect/model"
)

// TestLiveModel asks the model that PAWL_TEST_MODEL names. Its answers may be
// poor, but its server must take every request, and count and limit tokens.
func TestLiveModel(t *testing.T) {
	name := os.Getenv("PAWL_TEST_MODEL")
	if name == "" {
		t.Skip("PAWL_TEST_MODEL names no model")
	}
	m, err := provider.Open(model.Ref{Name: name}, os.Getenv)
	if err != nil {
		t.Fatal(err)
	}
	ask := func(t *testing.T, request model.Request) model.Reply {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		reply := m.Ask(ctx, request)
		t.Logf("%+v", reply)
		if reply.Usage.Input == 0 || reply.Usage.Output == 0 || reply.Usage.Output > request.MaxTokens {
			t.Errorf("usage %+v with a limit of %d", reply.Usage, request.MaxTokens)
		}
		return reply
	}
	t.Run("token limit", func(t *testing.T) {
		if reply := ask(t, model.Request{Instructions: "Tell a long story.", MaxTokens: 16}); reply.Stop != model.CutOff {
			t.Errorf("stop is %q, want it cut off", reply.Stop)
		}
	})
	taken := func(name string, request model.Request) {
		t.Run(name, func(t *testing.T) {
			request.Instructions, request.MaxTokens = "Give a short example.", 40
			if reply := ask(t, request); reply.Stop != model.Done && reply.Stop != model.CutOff {
				t.Errorf("stop is %q", reply.Stop)
			}
		})
	}
	for name, thread := range oddThreads() {
		taken("thread/"+name, model.Request{Thread: thread, Threaded: true})
		taken("thread with tools/"+name, model.Request{Thread: thread, Threaded: true, Tools: []model.Tool{pay}, Output: pay.Args})
	}
	for _, c := range toolCases(t) {
		taken("tool/"+c.name, model.Request{Threaded: true, Tools: []model.Tool{{Name: "try", Args: c.Full}}})
	}
	for _, c := range schemaCases(t) {
		taken("output/"+c.name, model.Request{See: []byte(`{"topic":"a refund"}`), Output: c.Full})
	}
}
