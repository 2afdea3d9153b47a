package research_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/search/index"
	"github.com/pawl/pawl/internal/testing/must"
)

// indexFolder indexes a folder, so that each document's id is its path within it.
func (f *fixture) indexFolder(dir string) {
	x, err := index.Create(f.t.Context(), f.index.Path)
	must.NoError(f.t, err)
	_, err = x.Update(f.t.Context(), index.Request{Dir: dir, Paths: []string{"."}})
	must.NoError(f.t, err)
	must.NoError(f.t, x.Close())
}

// askWithinLimits also checks the answer's length, and that each quote is at its offset in its file.
func (f *fixture) askWithinLimits(dir, query string) result {
	f.t.Helper()
	r := f.ask(query)
	if n := utf8.RuneCountInString(r.Answer); n > 1500 {
		f.t.Errorf("%q: the answer has %d characters", query, n)
	}
	for _, p := range r.Provenance {
		var name string
		must.NoError(f.t, json.Unmarshal(p.Doc, &name))
		source, err := os.ReadFile(filepath.Join(dir, name))
		must.NoError(f.t, err)
		if !strings.HasPrefix(string(source[p.Offset:]), p.Quote) {
			f.t.Errorf("%q is not at %d in %s", p.Quote, p.Offset, name)
		}
	}
	return r
}

func TestAnAnswerHoldsWhatLiesBesideTheBestSentence(t *testing.T) {
	filler := strings.Repeat("The kiln is a fine thing to own. ", 60) + "\n\n"
	dir := t.TempDir()
	for name, text := range map[string]string{
		"guide.md": "# Kiln\n\n" + filler + "## Firing\n\n" + filler + "To start a firing, run:\n\n```sh\n# this takes hours\nkiln fire --slow\n```\n\n" + filler +
			"## kiln.maxHeat\n\n- Default: `1200`\n\nThe temperature at which it cuts out.\n\n" +
			"## Cleaning\n\nClean the shelves in this order:\n\n1. Scrape.\n2. Apply the wash.\n\n" + filler,
		"faq.md": "# How do I get a refund?\n\nA refund is simple. Write to the shop. Quote form R7.\n",
		"api.rst": "Settings\n========\n\n" + filler + ".. py:data:: QUIET_MODE\n\n    Disables the buzzer.\n\n" +
			"Logs\n----\n\nA log can be exported. Pass ``--csv`` for that.\n",
	} {
		must.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	f := newFixture(t)
	f.indexFolder(dir)
	for query, want := range map[string]string{
		"How do I start a firing?":                               "kiln fire --slow",
		"What is the maximum heat?":                              "1200",
		"How do I change the temperature at which it cuts out?":  "kiln.maxHeat: ",
		"How should I clean the shelves?":                        "2. Apply the wash.",
		"How can I turn off the buzzer?":                         "QUIET_MODE: ",
		"How do I get a refund?":                                 "form R7",
		"export logs":                                            "--csv",
		"How do I own a kiln? How do I fire it? Can I clean it?": "Scrape",
	} {
		if r := f.askWithinLimits(dir, query); !strings.Contains(r.Answer, want) || r.Status == "conflict" {
			t.Errorf("%s\n%s\nwant %q", query, r.Answer, want)
		}
	}
}

func TestAStatementIsCheckedAgainstAFindingThatUsesAcronyms(t *testing.T) {
	f := newFixture(t)
	f.add(`{"id": 1, "text": "We asked whether green tea extract (GTE) alters resting heart rate (RHR). Forty took part. GTE raised RHR."}`)
	if r := f.ask("Green tea extract lowers resting heart rate."); len(r.Contradictions) != 1 || !strings.Contains(r.Answer, "“GTE raised RHR.”") {
		t.Errorf("%+v", r)
	}
}

// TestManuals gives the figures of docs/explanations/research.md, with -v. The questions are model-written.
func TestManuals(t *testing.T) {
	manuals, all := os.Getenv("PAWL_MANUALS"), means{}
	if manuals == "" {
		t.Skip("set PAWL_MANUALS to a folder of the manuals that docs/explanations/research.md lists")
	}
	for _, name := range []string{"flask", "vite", "pytest", "uv", "pnpm", "poetry", "scrapy"} {
		t.Run(name, func(t *testing.T) {
			dir, f, m := filepath.Join(manuals, name), newFixture(t), means{}
			f.indexFolder(dir)
			for _, q := range readLines[struct {
				Query string
				Facts []string
			}](t, filepath.Join("testdata", "questions", name+".jsonl")) {
				r := f.askWithinLimits(dir, q.Query)
				holds := slices.ContainsFunc(q.Facts, func(fact string) bool { return strings.Contains(r.Answer, fact) })
				m.count("holds", holds)
				m.count("conflict", r.Status == "conflict")
				if !holds {
					t.Logf("missed: %s", q.Query)
				}
			}
			t.Logf("of %d answers, %.3f hold the fact, and %.3f report a conflict", len(m["holds"]), m.of("holds"), m.of("conflict"))
			all["holds"] = append(all["holds"], m["holds"]...)
		})
	}
	if all.of("holds") < 0.85 {
		t.Errorf("only %.3f of all answers hold the fact", all.of("holds"))
	}
}

func TestFiguresOfThingsWithOtherNamesDoNotConflict(t *testing.T) {
	for other, want := range map[string]bool{"Team": false, "Basic": true} {
		f := newFixture(t)
		f.add(`{"id": 1, "text": "The Basic plan of Vorn includes 5 seats."}` + "\n" + `{"id": 2, "text": "The ` + other + ` plan of Vorn includes 20 seats."}`)
		if r := f.ask("How many seats does a plan of Vorn include?"); (r.Status == "conflict") != want {
			t.Errorf("beside the %s plan, got %+v", other, r)
		}
	}
}
