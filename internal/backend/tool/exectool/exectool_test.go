//go:build unix

package exectool_test

import (
	"context"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/backend/tool/exectool"
	"github.com/pawl/pawl/internal/effect/tool"
)

func TestRun(t *testing.T) {
	for script, want := range map[string]tool.Result{
		"cat; echo noise >&2":             {End: tool.Answered, Value: []any{int64(9007199254740993)}, Raw: &tool.Raw{Text: "[9007199254740993]"}},
		`echo "$GIVEN$HOME"`:              {End: tool.Answered, Value: "given", Raw: &tool.Raw{Text: "given\n"}},
		"echo false; echo no >&2; exit 3": {End: tool.Answered, Exit: 3, Value: false, Raw: &tool.Raw{Text: "false\n"}, Error: "sh exited with status 3", Log: "no\n"},
		"echo 1; echo oh >&2; kill -9 $$": {End: tool.Broken, Error: "sh was ended by a signal: killed", Log: "oh\n"},
		"head -c 5000000 /dev/zero && echo finished >&2": {
			End: tool.Answered, Unfit: "the output is larger than the limit of 100 bytes", Log: "finished\n",
		},
	} {
		got := exectool.Run(t.Context(), exectool.Command{
			Argv: []string{"sh", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH"), "GIVEN=given"},
			Stdin: []byte("[9007199254740993]"), MaxOutput: 100,
		})
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", script, got)
		}
	}
}

func TestNotStartedIsRefused(t *testing.T) {
	got := exectool.Run(t.Context(), exectool.Command{Argv: []string{"sh"}})
	if want := (tool.Result{End: tool.Refused, Error: "can't start sh: it is not in PATH"}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestTimeOut(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	got := exectool.Run(ctx, exectool.Command{Argv: []string{"sleep", "600"}, Env: os.Environ()})
	if want := (tool.Result{End: tool.TimedOut, Error: "it did not finish in time"}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
