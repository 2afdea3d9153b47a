package research_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/testenv"
)

var results = flag.String("results", "", "score this output of pawl run --inputs --json, with a line for each SciFact claim")

type claim struct {
	Claim    string
	Cited    []int `json:"cited_doc_ids"`
	Evidence map[string][]struct{ Label string }
}

func scifactClaims(t testing.TB) []claim {
	return readLines[claim](t, filepath.Join(testenv.Data(t, "scifact"), "claims.jsonl"))
}

func (c claim) cites(doc string) bool {
	return slices.ContainsFunc(c.Cited, func(id int) bool { return fmt.Sprint(id) == doc })
}

func (c claim) nDCG(docs []string) float64 {
	var gain, ideal float64
	for i, doc := range docs[:min(len(docs), 10)] {
		if c.cites(doc) {
			gain += 1 / math.Log2(float64(i+2))
		}
	}
	for i := range slices.Compact(slices.Sorted(slices.Values(c.Cited))) {
		ideal += 1 / math.Log2(float64(i+2))
	}
	return gain / ideal
}

// means collects figures by name.
type means map[string][]float64

func (m means) count(name string, yes bool) {
	m[name] = append(m[name], map[bool]float64{true: 1}[yes])
}

func (m means) of(name string) (mean float64) {
	for _, x := range m[name] {
		mean += x / float64(len(m[name]))
	}
	return mean
}

// scifactAnswers gives claims and their answers: those of -results, or else a sample
// that it asks itself.
func scifactAnswers(t *testing.T) (claims []claim, answers []result) {
	all := scifactClaims(t)
	if *results != "" {
		for _, run := range readLines[struct{ Result result }](t, *results) {
			answers = append(answers, run.Result)
		}
		if len(answers) != len(all) {
			t.Fatalf("there are %d results for %d claims", len(answers), len(all))
		}
		return all, answers
	}
	f := newFixture(t)
	indexInto(t, f.index.Path, scifactCorpus(t))
	for i := 0; i < len(all); i += 8 {
		claims, answers = append(claims, all[i]), append(answers, f.ask(all[i].Claim))
	}
	return claims, answers
}

// TestSciFact gives the figures of docs/explanations/research.md, with -results and -v.
func TestSciFact(t *testing.T) {
	t.Parallel()
	abstracts, texts := readLines[abstract](t, scifactCorpus(t)), map[string]string{}
	for _, a := range abstracts {
		texts[a.ID] = a.Text
	}
	db, m := bare(t, abstracts), means{}
	claims, answers := scifactAnswers(t)
	for i, c := range claims {
		r, relevant := answers[i], false
		if len(r.Retrieved) < 10 || len(r.Provenance) == 0 {
			t.Errorf("%q: %d documents and %d quotes", c.Claim, len(r.Retrieved), len(r.Provenance))
		}
		for _, p := range r.Provenance {
			doc := strings.Trim(string(p.Doc), `"`)
			if relevant = relevant || c.cites(doc); !strings.HasPrefix(texts[doc][p.Offset:], p.Quote) {
				t.Errorf("%q is not at %d in %s", p.Quote, p.Offset, doc)
			}
		}
		var docs []string
		for _, doc := range r.Retrieved {
			docs = append(docs, strings.Trim(string(doc), `"`))
		}
		labels, plain := fmt.Sprint(c.Evidence), c.nDCG(bareSearch(t, db, c.Claim))
		for _, set := range []string{"all", []string{"first half", "second half"}[2*i/len(claims)]} {
			m[set+": nDCG"], m[set+": bare nDCG"] = append(m[set+": nDCG"], c.nDCG(docs)), append(m[set+": bare nDCG"], plain)
			m.count(set+": quotes a relevant abstract", relevant)
			m.count(fmt.Sprintf("%s: the same, at confidence from %.2f", set, min(math.Floor(r.Confidence*4), 3)/4), relevant)
			for _, label := range []string{"CONTRADICT", "SUPPORT"} {
				if strings.Contains(labels, label) {
					m.count(set+": flags "+label, len(r.Contradictions) > 0)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m)) {
		t.Logf("%-50s %.3f of %d", name, m.of(name), len(m[name]))
	}
	for _, pair := range [][2]string{
		{"nDCG", "bare nDCG"},
		{"flags CONTRADICT", "flags SUPPORT"},
		{"the same, at confidence from 0.75", "the same, at confidence from 0.25"},
	} {
		if m.of("all: "+pair[0]) <= m.of("all: "+pair[1]) {
			t.Errorf("%q is not above %q", pair[0], pair[1])
		}
	}
	if *results != "" && m.of("all: nDCG") < 0.70 {
		t.Error("nDCG@10 is under 0.70")
	}
	if *results != "" && (m.of("second half: flags SUPPORT") > 0.10 || m.of("second half: flags CONTRADICT") < 0.28) {
		t.Error("the critic flags over 10% of supported claims, or under 28% of contradicted ones")
	}
}
