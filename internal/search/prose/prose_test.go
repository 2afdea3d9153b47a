package prose

import (
	"fmt"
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

func TestBlocks(t *testing.T) {
	for text, want := range map[string]string{
		"# A {#a}\nText\nwraps.\n```sh\n# not a heading\n\nrun\n```\n### B ##":        "heading 1 A, paragraph, code, heading 3 B",
		"====\nTop\n====\n\nSub\n~~~~\n\nRun::\n\n  # one\n\n  two\n\nNext\n~~~~":     "heading 1 Top, heading 2 Sub, paragraph, code, heading 2 Next",
		".. _a:\n\n.. py:data:: PORT\n\n    Text.\n\n    .. code:: sh\n\n        x\n": "markup, heading 100 PORT, paragraph, code",
		"import A from './a'\n\n<Tabs>\n:::tip\nText.\n:::\n\n---":                    "markup, markup, markup, paragraph, markup, markup",
		"Run this\n~~~\nx\n~~~\n\nOr this:\n\n    x\n\n- Item\n\n    goes on.":        "paragraph, code, paragraph, code, paragraph, paragraph",
		"Notice\n\n    The pier is shut.":                                             "paragraph, paragraph",
		"```\nnever closed\n\n# x":                                                    "code",
	} {
		var got []string
		for b := range Blocks(text) {
			got = append(got, []string{"paragraph", fmt.Sprint("heading ", b.Level, " ", b.Title), "code", "markup"}[b.Kind])
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%q gives %q, want %s", text, got, want)
		}
	}
}

func TestBlocksHoldAllOfTheText(t *testing.T) {
	piece := rapid.SampledFrom([]string{"\n", "\n\n", "\r\n", "    ", "# ", "```", "~~~~", "===", "::", ".. code::", ".. data:: ", "word", "<a>"})
	rapid.Check(t, func(t *rapid.T) {
		text, end := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), ""), 0
		for b := range Blocks(text) {
			if !isBlank(text[end:b.Offset]) || !strings.HasPrefix(text[b.Offset:], b.Text) || !strings.Contains(b.Text, b.Title) {
				t.Fatalf("%+v after %d", b, end)
			}
			end = b.Offset + len(b.Text)
		}
		if !isBlank(text[end:]) {
			t.Fatalf("%q is left over", text[end:])
		}
	})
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
