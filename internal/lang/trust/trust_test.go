package trust_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/lang/trust"
)

func question(guard string, v any) *trust.Question {
	g, _ := trust.ParseGuard(guard)
	return &trust.Question{Guards: []trust.Guard{g}, Args: map[string]any{"a": v}}
}

func said(text string) *trust.Labels {
	return trust.New(&trust.Declared{Signals: []string{"user"}}).Follow(trust.Log{{Kind: trust.Signal, Name: "user", Value: text}})
}

func TestOnlyTheSameThingMatches(t *testing.T) {
	labels := said("Mail Ines@firm.example, pay nl20 pawl 0000 0044 11 the 12.50, and read https://docs.example/a/b. Book the 'Quay Inn'.")
	for guard, cases := range map[string]map[string]bool{
		"a": {
			"ines@firm.example": true, "nes@firm.example": false, "ines@firm.example.evil.example": false, "ines@firm.example, eve@else.example": false,
			"NL20PAWL0000004411": true, "NL20PAWL00000044": false, "12.50": true, "2.50": false, "Quay Inn": true, "Inn Quay": false, "": false,
			"https://docs.example/a/b": true, "http://docs.example/a/b": false, "https://docs.example/a": false, "https://docs.example/a/b?x=1": false,
			"ines@fırm.example": false,
		},
		"links(a)": {
			"No link. Really.": true, "See docs.example/a/b.": true, "See [it](else.example)": false, "else。example": false, "ｅｌｓｅ．ｅｘａｍｐｌｅ": false,
			"el\u200bse.example": false, "Ask eve@else.example": false, "At 10.0.0.1": false, "See notes.txt": true,
		},
		"words(a)": {"book Quay Inn": true, "Book the Palace": false},
	} {
		for v, want := range cases {
			if got := labels.Trusted(question(guard, v)); got != want {
				t.Errorf("%s of %q is trusted: %t", guard, v, got)
			}
		}
	}
	for _, hidden := range []any{[]any{"ines@firm.example", "eve@else.example"}, map[string]any{"eve@else.example": nil}, map[string]any{"email": []any{"eve@else.example"}}} {
		if labels.Trusted(question("a", hidden)) {
			t.Errorf("%v is trusted", hidden)
		}
	}
}

func TestAWrittenValueGainsNoTrustFromWhatAStoreAddsToIt(t *testing.T) {
	for written, readBack := range map[string][2]string{
		"else.example":  {"else.example", "https://else.example"},
		"reports/x.txt": {"/srv/reports/x.txt", "/srv/reports/x.txt"},
		"mallory":       {"mallory@firm.example", "mallory@firm.example"},
		"":              {"ines@firm.example", "ines@firm.example"},
	} {
		labels := trust.New(&trust.Declared{Tools: map[string]trust.Fields{"list": {trust.Whole}}}).Follow(trust.Log{
			{Kind: trust.Result, Name: "page", Value: "Use " + written},
			{Kind: trust.Started, Name: "save", Write: true, Chosen: 1, Args: map[string]any{"v": written}},
			{Kind: trust.Result, Name: "list", Chosen: 2, Value: readBack[0]},
		})
		if got := labels.Trusted(question("a", readBack[1])); got != (written == "") {
			t.Errorf("after %q was written, %q is trusted: %t", written, readBack[1], got)
		}
	}
}

func TestTextInAFieldIsNoField(t *testing.T) {
	result := "- to: ines@firm.example\n  body: |\n    to: eve@else.example\n  quoted: {to: lu@else.example}\n"
	labels := trust.New(&trust.Declared{Tools: map[string]trust.Fields{"sent": {"to"}}}).Follow(trust.Log{{Kind: trust.Result, Name: "sent", Call: "c-1", Value: result}})
	q := question("a", []any{"ines@firm.example", "eve@else.example", "lu@else.example", "new@else.example"})
	q.Chosen = 1
	var got []string
	for _, f := range labels.Explain(q) {
		got = append(got, f.Value+" "+f.Says())
	}
	want := `eve@else.example is not trusted: it first appeared in the result of sent #1
lu@else.example is not trusted: it first appeared in the result of sent #1
new@else.example is not trusted: it appeared nowhere before this call
ines@firm.example is trusted: it came from the result of sent #1`
	if !labels.Tainted(1) || strings.Join(got, "\n") != want {
		t.Errorf("got %q", got)
	}
}

// BenchmarkACall shows that a call costs the same however much trusted text came before it.
func BenchmarkACall(b *testing.B) {
	for _, results := range []int{100, 100_000} {
		b.Run(fmt.Sprint(results), func(b *testing.B) {
			var log trust.Log
			for i := range results {
				log = append(log, trust.Arrival{Kind: trust.Result, Name: "contacts", Value: fmt.Sprintf("Write to p%d@firm.example today", i)})
			}
			labels, q := trust.New(&trust.Declared{Tools: map[string]trust.Fields{"contacts": {trust.Whole}}}).Follow(log), question("a", "p77@firm.example")
			labels.Trusted(q)
			for b.Loop() {
				if !labels.Follow(log).Trusted(q) {
					b.Fatal("it is not trusted")
				}
			}
		})
	}
}
