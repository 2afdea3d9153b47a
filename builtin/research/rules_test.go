package research

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl"
)

func planOf(t *testing.T, query string) plan {
	t.Helper()
	p, err := decompose(pawl.Call{}, decomposeArgs{query})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestDecompose(t *testing.T) {
	for query, want := range map[string]string{
		"Salt and pepper raise thirst versus plain food.":      "Salt and pepper raise thirst versus plain food. []",
		"What are the costs and benefits of tolls?":            "What are the costs and benefits of tolls? []",
		"I own a dog. May it swim here?":                       "I own a dog. May it swim here? []",
		"Who built the pier? When is high tide?":               "Who built the pier? [] | When is high tide? []",
		"When did the old pier open and how much did it cost?": "When did the old pier open [] | how much did the old pier cost? [t1]",
		"Who built the pier, and where was he born?":           "Who built the pier [] | where was he born? [t1]",
		"Compare oak, ash and elm on price":                    "oak price [] | ash price [] | elm price [] | Compare oak, ash and elm on price [t1 t2 t3]",
		"What is the difference between oak and ash?":          "oak [] | ash [] | What is the difference between oak and ash? [t1 t2]",
		"How does oak compare with ash?":                       "oak [] | ash [] | How does oak compare with ash? [t1 t2]",
		"Which burns longer, oak or ash?":                      "oak burns longer [] | ash burns longer [] | Which burns longer, oak or ash? [t1 t2]",
		"Is oak harder than ash?":                              "oak harder [] | ash harder [] | Is oak harder than ash? [t1 t2]",
		"oak vs. ash":                                          "oak [] | ash [] | oak vs. ash [t1 t2]",
		"?!":                                                   "",
		"What is it?":                                          "",
	} {
		var got []string
		for _, task := range planOf(t, query).Tasks {
			got = append(got, fmt.Sprint(task.Query, " ", task.After))
		}
		if got := strings.Join(got, " | "); got != want {
			t.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
	if p := planOf(t, strings.Repeat("Compare its oak, ash, elm, fir, yew and box? ", 100)); len(p.Tasks) > maxParts*(maxCompared+1) || p.Waves > 2*maxParts {
		t.Errorf("a long query gives %d tasks in %d waves", len(p.Tasks), p.Waves)
	}
	if _, err := decompose(pawl.Call{}, decomposeArgs{strings.Repeat("é", maxQueryChars+1)}); err == nil {
		t.Error("a query past the limit was taken")
	}
}

func TestOnlyAComparisonIsSplit(t *testing.T) {
	for query, want := range map[string]int{
		"How do I compare a date with today?":                     1,
		"How do you compare oak to ash?":                          1,
		"How do I show the difference between main and a branch?": 1,
		"Which command prints the difference between A and B?":    1,
		"How do I debug in VS Code?":                              1,
		"VS Code settings":                                        1,
		"Set up VS Code":                                          1,
		"What is graft versus host disease?":                      1,
		"Can I use more than one registry?":                       1,
		"Can I upload a file larger than my quota?":               1,
		"Is there a way other than the ferry?":                    1,
		"Are tolls paid in cash rather than by card?":             1,
		"What happens in a storm, or when the pier is shut?":      1,
		"Who pays the tolls, fees or fines?":                      1,
		"Compare two lists and print what differs":                1,
		"What are the main differences between oak and ash?":      3,
		"What's the difference between npm ci and npm install?":   3,
		"Which should I plant, oak or ash?":                       3,
		"Can you compare oak with ash?":                           3,
		"VS Code vs Vim":                                          3,
	} {
		if got := planOf(t, query).Tasks; len(got) != want {
			t.Errorf("%s gives %+v, want %d tasks", query, got, want)
		}
	}
}

func TestAmbiguities(t *testing.T) {
	for query, want := range map[string]string{
		"Why did they close the pier?": `"they" refers`, "pier": "alone", "Is oak timber safer?": "safer than what",
		"Who sells the best oak?": "by what measure", "What is the latest tide table?": "no date", "Say something on piers": "could be anything",
		"Is it safe to swim by the pier?": "", "Is oak safer than ash?": "", "What is best for oak floors?": "", "Oak keeps its leaves late.": "",
	} {
		if got := strings.Join(planOf(t, query).Ambiguities, "; "); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
}

func TestCritiqueFindsContradictions(t *testing.T) {
	for _, c := range []struct{ query, a, b, want string }{
		{"Does tea help sleep?", "Tea helps sleep.", "Tea doesn't help sleep in adults.", byNegation},
		{"Does tea help sleep?", "Tea helps sleep.", "Tea not only helps sleep.", ""},
		{"Does tea help sleep?", "Tea helps sleep.", "Tea helps sleep, but coffee does not.", ""},
		{"What is kelp farming?", "Kelp farming has many uses.", "In those days, kelp farming did not pay the rent.", ""},
		{"What is kelp farming?", "Kelp farming is a trade.", "Kelp farming is not easy.", ""},
		{"When is the pier open?", "The old pier is open on Mondays.", "The old pier is not open on Sundays.", ""},
		{"Are dogs allowed aboard?", "Small dogs are allowed aboard.", "Large dogs are not allowed aboard.", ""},
		{"Are dogs allowed aboard?", "Dogs are allowed aboard.", "If dogs are not allowed aboard, a sign says so.", ""},
		{"Are dogs allowed aboard?", "Dogs are allowed aboard at all times.", "From May, dogs are not allowed aboard.", byNegation},
		{"Are dogs allowed aboard?", "Dogs are allowed aboard.", "No dogs are allowed aboard.", byNegation},
		{"Can guests park overnight?", "Guests can park overnight.", "Guests can't park overnight.", byNegation},
		{"How do I open the gate?", "Open the gate.", "Do not open the gate when a train is due.", ""},
		{"Is the pier safe?", "The pier is safe.", "The pier is not safe.", byNegation},
		{"Which option sets the port?", "The port option is mandatory.", "The port option takes a number.", ""},
		{"What does tea do?", "Green tea raises the pulse.", "Green tea lowers the appetite.", ""},
		{"How does tea affect pulse?", "The Alpha trial found that tea raises the pulse.", "According to Beta, tea lowers the pulse.", byDirection},
		{"How does tea affect pulse?", "Tea did not raise the pulse.", "Tea lowered the pulse.", ""},
		{"How does tea affect pulse?", "More tea raises the pulse.", "Less tea lowers the pulse.", ""},
		{"Is tea permitted aboard?", "Tea is permitted aboard.", "Tea is banned aboard.", byDirection},
		{"How long is the pier?", "The pier is 300 metres long.", "The pier is 1,200 metres long.", byNumber},
		{"When did the pier open?", "The pier opened in 1904.", "The pier opened in 1911 after delays.", byNumber},
		{"What is the toll revenue?", "Toll revenue is $2 to 3 million.", "Toll revenue is $2,500,000.", ""},
		{"What is the toll rate?", "The toll rate is 10-15%.", "The toll rate is 20 to 25 percent.", byNumber},
		{"What is the toll rate?", "The toll rate is at least 10%.", "The toll rate is about 20%.", ""},
		{"What is the toll rate?", "The toll rate was 10% in 2030.", "The toll rate was 20% in 2031.", ""},
		{"What does it cost?", "The old pier cost 9 crowns.", "The old mill cost 5 crowns.", ""},
		{"Compare pier and mill repair cost", "The pier repair cost 9 crowns.", "The mill repair cost 5 crowns.", ""},
	} {
		r, err := critique(pawl.Call{}, critiqueArgs{
			[]task{{ID: "t", Query: c.query, Kind: question}},
			map[string]finding{"t": {Quotes: []quote{{Doc: "a", Quote: c.a, Match: 1}, {Doc: "b", Quote: c.b, Match: 1}}}},
		})
		got := ""
		for _, found := range r.Contradictions {
			got += found.Kind
		}
		if err != nil || got != c.want {
			t.Errorf("%q and %q give %q, want %q: %v", c.a, c.b, got, c.want, err)
		}
	}
}

func TestAStatementIsDisputedOnlyOnWhatItAsserts(t *testing.T) {
	for _, c := range []struct {
		statement string
		sources   []string
		want      string
	}{
		{"Tolls reduce traffic.", []string{"Tolls increased traffic on the pier."}, byDirection},
		{"Tolls reduce traffic.", []string{"Tolls did not reduce traffic."}, byNegation},
		{"Tolls reduce traffic.", []string{"Tolls were not associated with traffic."}, byNegation},
		{"Tolls do not affect traffic.", []string{"Tolls affect traffic."}, byNegation},
		{"Tolls prevent jams.", []string{"Tolls cause jams."}, byDirection},
		{"The pier toll is 4 crowns.", []string{"The pier toll is 9 crowns."}, byNumber},
		{"Tolls reduce traffic.", []string{"Tolls reduced traffic and did not anger shops."}, ""},
		{"Tolls reduce traffic.", []string{"Tolls raised revenue, and reduced traffic."}, ""},
		{"Tolls reduce traffic.", []string{"We asked whether tolls increase traffic."}, ""},
		{"Tolls reduce traffic.", []string{"The removal of tolls increased traffic."}, ""},
		{"Tolls reduce traffic.", []string{"Tolls reduced traffic.", "Tolls increased traffic on the bypass."}, ""},
		{"Tolls prevent rain-induced jams.", []string{"Tolls reduced jams."}, ""},
		{"Tolls raise pier revenue.", []string{"Tolls lowered pier traffic and raised pier revenue."}, ""},
		{"Tolls raise gas output.", []string{"Tolls raised NO gas output."}, ""},
		{"Tolls do not affect traffic.", []string{"Tolls had little effect on traffic."}, ""},
	} {
		var found finding
		for _, source := range c.sources {
			found.Quotes = append(found.Quotes, quote{Doc: "a", Quote: source, Match: 1})
		}
		r, err := critique(pawl.Call{}, critiqueArgs{[]task{{ID: "t", Query: c.statement, Kind: statement}}, map[string]finding{"t": found}})
		got := ""
		for _, clash := range r.Contradictions {
			got += clash.Kind
		}
		if err != nil || got != c.want {
			t.Errorf("%q and %q give %q, want %q: %v", c.statement, c.sources, got, c.want, err)
		}
	}
}

func TestReflect(t *testing.T) {
	evidence := []source{{"a", "The pier opened in 1904. It is 300 metres long."}, {7, "Tolls reduced traffic on the pier."},
		{"b", "The toll is 1.5 crowns. The ferry fare is 4 crowns. Dogs swim. 博物馆周一闭馆。"}}
	for _, c := range []struct {
		draft  string
		quotes []citation
		want   string
	}{
		{"The pier opened in 1904 [a]. Yes, tolls reduced traffic [7].", []citation{{"a", "opened in 1904"}, {7, "Tolls reduced traffic"}}, ""},
		{"Tolls reduced traffic.", []citation{{7, "e"}}, "misquoted"},
		{"Tolls reduced traffic.", []citation{{7, "Tolls reduced"}}, "misquoted"},
		{"Tolls reduced traffic.", []citation{{7, "olls reduced traffic"}}, "misquoted"},
		{"Tolls reduced traffic.", []citation{{"b", "The toll is 1"}}, "misquoted"},
		{"Dogs swim.", []citation{{"b", "Dogs swim."}, {"b", "博物馆周一闭"}}, ""},
		{"The pier opened in 1904.", []citation{{"a", "The pier opened"}}, "unsupported"},
		{"The toll is 1.5 crowns, and the ferry fare is 4 crowns.", nil, ""},
		{"The toll is 4 crowns and the ferry fare is 1.5 crowns.", nil, "contradicted"},
		{"The pier opened in 1904.", []citation{{"a", "opened in 1905"}}, "misquotedunsupported"},
		{"The pier opened in 1904.", []citation{{7, "opened in 1904"}}, "misquoted"},
		{"The pier opened in 1904.", []citation{{"a", " "}}, "misquotedunsupported"},
		{"The pier opened in 1911.", nil, "contradicted"},
		{"Tolls increased traffic.", nil, "contradicted"},
		{"Tolls never reduced traffic.", nil, "contradicted"},
		{"Tolls reduced traffic by 40%.", nil, "unsupported"},
		{"Tolls reduced pier traffic in Madeupville.", nil, "unsupported"},
		{"The pier opened in 1904. Whales sing beneath it.", nil, "unsupported"},
		{" … ", nil, "empty"},
	} {
		r, err := reflect(t.Context(), pawl.Call{}, reflectArgs{c.draft, c.quotes, evidence})
		got := ""
		for _, p := range r.Problems {
			got += p.Kind
		}
		if err != nil || got != c.want || r.OK != (c.want == "") {
			t.Errorf("%q gives %+v, want %q: %v", c.draft, r, c.want, err)
		}
	}
}
