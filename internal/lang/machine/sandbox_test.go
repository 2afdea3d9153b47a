package machine

import (
	"reflect"
	"strings"
	"testing"
)

func TestSandbox(t *testing.T) {
	source := func(tool string) string {
		return "pawl: 1\nname: m\ntools:\n  t: {" + tool + "}\nstart: a\nstates:\n  a: {call: t, next: b}\n  b: {end: success}\n"
	}
	for written, want := range map[string]*Sandbox{
		"false": nil, "true": {}, "{}": {},
		"{read: [/srv/data], write: [out]}": {Read: []string{"/srv/data"}, Write: []string{"out"}},
	} {
		if got := load(t, source("exec: [x], sandbox: "+written)).Tools["t"].Sandbox; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", written, got)
		}
	}
	for tool, want := range map[string]string{
		"exec: [x], sandbox: yes":               "sandbox must be true, false or a map",
		"exec: [x], sandbox: null":              "sandbox must be true, false or a map",
		"exec: [x], sandbox: [out]":             "sandbox must be true, false or a map",
		"exec: [x], sandbox: {wirte: [out]}":    `did you mean "write"`,
		"exec: [x], sandbox: {write: out}":      "write must be a list",
		"exec: [x], sandbox: {write: ['']}":     "write takes plain paths",
		"exec: [x], sandbox: {read: [~/data]}":  "read takes plain paths",
		"exec: [x], sandbox: {read: ['*.csv']}": "read takes plain paths",
		"mcp: {command: [x]}, sandbox: true":    "only an exec tool can have a sandbox",
	} {
		_, err := Open("m.yaml", func(string) ([]byte, error) { return []byte(source(tool)), nil }, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", tool, err)
		}
	}
}
