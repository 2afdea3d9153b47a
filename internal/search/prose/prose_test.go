package prose

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"The ferries weren't running":       "ferri run",
		"IL-6 and IL6, 1,200.5 mg":          "il 6 il 6 1200.5 mg",
		"WHO says who needs vitamin A":      "who say need vitamin a",
		"Café CAFÉ cafe\u0301 Straße ﬁn":    "cafe cafe cafe strass fin",
		"Москва ΟΔΌΣ":                       "москва οδοσ",
		"東京タワー":                             "東 東京 京 京タ タワ ワー",
		"हिन्दी भाषा":                       "हिन्दी भाषा",
		`"a" OR b* NEAR(c) ^d:e ❤️ \x00 -f`: "b near c d e x 00 f",
	} {
		if got := strings.Join(new(Analyzer).Terms(text), " "); got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

func TestSentences(t *testing.T) {
	for text, want := range map[string][]string{
		`Dr. A. Madeup paid 3.50, e.g. today. "Why?" Nobody knew.`: {"Dr. A. Madeup paid 3.50, e.g. today.", `"Why?"`, "Nobody knew."},
		"It needs vitamin D. The E. coli grew. p53 fell.":          {"It needs vitamin D.", "The E. coli grew.", "p53 fell."},
		"# Head. Line\nA wrapped\nline.\n\n- one\n2. two\n| a |":   {"Head. Line", "A wrapped\nline.", "one", "two", "| a |"},
		"九点开放。五点关门。":                                               {"九点开放。", "五点关门。"},
	} {
		var got []string
		for s := range Sentences(text) {
			got = append(got, s.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestSentencesAreBoundedPartsOfTheText(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{". ", "\n", "# ", "- ", "|", "。", `."`, "½", "㌔", strings.Repeat("é", 700)}))
	rapid.Check(t, func(t *rapid.T) {
		text, end := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), ""), 0
		for s := range Sentences(text) {
			if s.Offset < end || !strings.HasPrefix(text[s.Offset:], s.Text) || len(s.Text) > MaxSentenceBytes || !utf8.ValidString(s.Text) {
				t.Fatalf("%+v after %d", s, end)
			}
			end = s.Offset + len(s.Text)
		}
		for _, term := range new(Analyzer).Terms(text) {
			if strings.ContainsAny(term, "\" \n\x00") || !utf8.ValidString(term) {
				t.Fatalf("the term %q is not one word", term)
			}
		}
	})
}
