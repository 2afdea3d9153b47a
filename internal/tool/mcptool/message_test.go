package mcptool

import (
	"bytes"
	"strings"
	"testing"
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

func TestAFrameIsBounded(t *testing.T) {
	var f frame
	chunk := bytes.Repeat([]byte("1"), 1<<20)
	for range maxMessageBytes/len(chunk) + 2 {
		_, _ = f.Write(chunk)
	}
	if f.data != nil || len(f.outline.data) > maxOutlineBytes || f.message() != nil {
		t.Errorf("kept %d and %d bytes", len(f.data), len(f.outline.data))
	}
}
