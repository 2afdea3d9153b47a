package e2e

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// hasJSON checks a part of the last standard output, which must be one JSON
// value and nothing else. A VALUE that is not JSON is a string.
func hasJSON(ts *testscript.TestScript, args []string) {
	compare(ts, pick(ts, parse(ts, ts.ReadFile("stdout")), args[0]), args[1])
}

// hasJSONLines is hasJSON on the list of the lines of a file, or of stdout.
func hasJSONLines(ts *testscript.TestScript, args []string) {
	list := []any{}
	for line := range strings.Lines(ts.ReadFile(args[0])) {
		list = append(list, parse(ts, line))
	}
	compare(ts, pick(ts, list, args[1]), args[2])
}

// capture keeps a part of the last standard output in a variable.
func capture(ts *testscript.TestScript, args []string) {
	ts.Setenv(args[0], fmt.Sprint(pick(ts, parse(ts, ts.ReadFile("stdout")), args[1])))
}

// parse keeps numbers as text, and shares no code with pawl.
func parse(ts *testscript.TestScript, text string) (v any) {
	if !json.Valid([]byte(text)) {
		ts.Fatalf("this is not one JSON value: %.500q", text)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	ts.Check(decoder.Decode(&v))
	return v
}

func compare(ts *testscript.TestScript, got any, text string) {
	var want any = text
	if json.Valid([]byte(text)) {
		want = parse(ts, text)
	}
	if !reflect.DeepEqual(got, want) {
		shown, err := json.Marshal(got)
		ts.Check(err)
		ts.Fatalf("it is %.2000s", shown)
	}
}

// pick follows a path of keys and indexes, joined by dots. In a list, * is each
// item and length is their number. A dot alone is the whole value.
func pick(ts *testscript.TestScript, v any, path string) any {
	step, rest, _ := strings.Cut(path, ".")
	if step == "" {
		return v
	}
	switch v := v.(type) {
	case map[string]any:
		if field, ok := v[step]; ok {
			return pick(ts, field, rest)
		}
	case []any:
		if i, err := strconv.Atoi(step); err == nil && i < len(v) {
			return pick(ts, v[i], rest)
		} else if step == "length" {
			return json.Number(strconv.Itoa(len(v)))
		} else if step == "*" {
			each := make([]any, len(v))
			for i, item := range v {
				each[i] = pick(ts, item, rest)
			}
			return each
		}
	}
	ts.Fatalf("there is no %q in %.2000s", step, fmt.Sprint(v))
	return nil
}
