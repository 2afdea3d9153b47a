package mcptool

import (
	"bytes"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestOutline(t *testing.T) {
	long := strings.Repeat(`\"\\`, maxOutlineStringBytes)
	for input, want := range map[string]string{
		`{"id": 1, "result": {"content": [{"text": "]}\\"}], "isError": true}}`: `{"id":1,"result":{"content":[],"isError":true}}`,
		`{"error":{"message":"` + long + `","code":-1},"id":"a b"}`:             `{"error":{"message":"","code":-1},"id":"a b"}`,
		`{"result":{"a":{"id":7,"b":"` + long + `"}},"id":2}`:                   `{"result":{"a":{}},"id":2}`,
	} {
		var o outline
		for i := range len(input) {
			o.add([]byte{input[i]})
		}
		if string(o.data) != want {
			t.Errorf("got %s, want %s", o.data, want)
		}
	}
}

func TestAMessageBufferIsBounded(t *testing.T) {
	testenv.Slow(t)
	var f MessageBuffer
	chunk := bytes.Repeat([]byte("1"), 1<<20)
	for range maxMessageBytes/len(chunk) + 2 {
		_, _ = f.Write(chunk)
	}
	if f.data != nil || len(f.outline.data) > maxOutlineBytes || f.message() != nil {
		t.Errorf("kept %d and %d bytes", len(f.data), len(f.outline.data))
	}
}

func TestTheLargestMessage(t *testing.T) {
	testenv.Slow(t)
	const answer = `{"jsonrpc":"2.0","id":1,"result":{"content":[1]}}`
	f := MessageBuffer{data: bytes.Repeat([]byte(" "), 64<<20)[:64<<20-len(answer)]}
	_, _ = f.Write([]byte(answer))
	if m := f.message(); m == nil || m.unfit != "" || string(m.Result) != `{"content":[1]}` {
		t.Errorf("the largest message gave %+v", m)
	}
	_, _ = f.Write([]byte(" "))
	if m := f.message(); m == nil || m.ID == nil || !strings.Contains(m.unfit, "limit of 67108864 bytes") {
		t.Errorf("a byte more gave %+v", m)
	}
}
