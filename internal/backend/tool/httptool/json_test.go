package httptool_test

import (
	"fmt"
	"testing"

	"github.com/pawl/pawl/internal/backend/tool/httptool"
	"github.com/pawl/pawl/internal/effect/tool"
)

func TestJSONThatBreaksOffIsNoAnswer(t *testing.T) {
	const whole = `{"blocked": ["é", true, -1.5]}`
	for cut := range len(whole) {
		for _, head := range []string{
			"Content-Type: application/json",
			"Content-Type: Application/Vnd.Api+JSON; charset",
			fmt.Sprint("Content-Type: application/json; charset=utf-8\nContent-Length: ", cut),
		} {
			url, _ := serve(t, raw("HTTP/1.1 200 OK\n"+head+"\n\n"+whole[:cut]))
			got := httptool.Do(t.Context(), httptool.Request{URL: url, IsRead: true})
			if got.End != tool.Broken || got.Value != nil || got.Status != 200 {
				t.Errorf("%q under %q: got %+v", whole[:cut], head, got)
			}
		}
	}
}

func TestAnswersThatAreLabelledAsJSON(t *testing.T) {
	for _, c := range []struct {
		method, status, rest string
		want                 tool.End
	}{
		{"POST", "201", "\n{\"id\": 4", tool.Broken},
		{"POST", "200", "\n[1, 2<b>Fatal error</b>", tool.Broken},
		{"POST", "200", "\n\uFEFF[1, 2", tool.Broken},
		{"POST", "200", "\n\"half", tool.Broken},
		{"POST", "200", "\n{}\n{", tool.Broken},
		{"POST", "200", "\n", tool.Broken},
		{"POST", "200", "\n  ", tool.Broken},
		{"GET", "200", "Content-Length: 0\n\n", tool.Broken},

		{"POST", "201", "Content-Length: 0\n\n", tool.Answered},
		{"POST", "202", "Transfer-Encoding: chunked\n\n0\r\n\r\n", tool.Answered},
		{"GET", "204", "\n", tool.Answered},
		{"HEAD", "200", "\n", tool.Answered},
		{"POST", "200", "\nOK", tool.Answered},
		{"GET", "200", "\n\"[text\"", tool.Answered},
		{"GET", "200", "\nnull", tool.Answered},
		{"GET", "200", "\n{}\n{}\n", tool.Answered},
		{"GET", "200", "\n{\"a\": 1, \"a\": 2}", tool.Answered},
		{"POST", "404", "\n", tool.Answered},
	} {
		url, _ := serve(t, raw("HTTP/1.1 "+c.status+" X\nContent-Type: application/json\n"+c.rest))
		if got := httptool.Do(t.Context(), httptool.Request{Method: c.method, URL: url, IsRead: c.method != "POST"}); got.End != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
