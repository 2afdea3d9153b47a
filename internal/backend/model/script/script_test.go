package script

import (
	"strings"
	"testing"
)

// The count starts near its limit, as a million replies take seconds to read.
func TestTheMostReplies(t *testing.T) {
	s, reply := &script{replies: 999_999}, []byte(`{"text": "a"}`)
	if err := s.add(reply); err != nil {
		t.Fatal(err)
	}
	if err := s.add(reply); err == nil || !strings.Contains(err.Error(), "limit of 1000000 replies") {
		t.Errorf("one more gave %v", err)
	}
}
