package timeline

import (
	"slices"
	"testing"

	"github.com/pawl/pawl/internal/core"
)

func TestKindsWithoutWordsAreShown(t *testing.T) {
	entry := &core.Entry{Input: core.Input{Kind: "novel-input"}, Events: []core.Event{{Kind: "novel-event", Tool: "pay"}}}
	want := []Line{
		{Kind: "novel-input", Tone: Warn, Actor: "pawl", Text: "received an input of the kind novel-input"},
		{Kind: "novel-event", Tone: Warn, Actor: "pawl", Text: `recorded an event of the kind novel-event: {"kind":"novel-event","tool":"pay"}`},
	}
	if got := new(Teller).Tell(nil, entry); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
