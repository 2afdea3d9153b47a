package index

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRanking(t *testing.T) {
	f := newFixture(t, "l.jsonl",
		line("apart", "Salt lies here. Sheep graze the marsh.")+line("sentence", "The marsh has salt. Sheep graze, and lie.")+
			line("phrase", "Sheep lie and graze. A salt marsh.")+`{"id": "title", "title": "Salt marshes", "text": "Sheep lie and graze the salt marsh."}`)
	f.update(Summary{Added: 4, Documents: 4}, ".")
	f.finds("about salt marshes", "title phrase sentence apart")
}

func TestOtherLanguages(t *testing.T) {
	f := newFixture(t, "l.jsonl", line("zh", "海洋博物馆每天开放。")+line("ja", "東京タワーは高いです。")+line("ko", "도서관은 월요일에 쉽니다.")+
		line("th", "ห้องสมุดเปิดทุกวัน")+line("ru", "Маяк стоит на скале.")+line("fr", "L'élève révise.")+line("ar", "المكتبة مفتوحة"))
	f.update(Summary{Added: 7, Documents: 7}, ".")
	for query, want := range map[string]string{"博物馆": "zh", "海": "zh", "ﾀﾜｰ": "ja", "도서관": "ko", "ห้องสมุด": "th", "МАЯК": "ru", "eleve": "fr", "المكتبة": "ar"} {
		f.finds(query, want)
	}
}

func TestDocumentsByName(t *testing.T) {
	f := newFixture(t, "notes/tide-table.md", "# Who we are\n\nNothing alike.", "l.jsonl",
		line(5, "five")+line("rep-9", "nine")+line("decoy", "Who we are: 1 in 5 read the tide table md, rep 9, notes and document 5."))
	f.update(Summary{Added: 4, Documents: 4}, ".")
	for query, want := range map[string]string{
		"5": "5", "show me document 5": "5", "What is in doc #5?": "5", "Summarize rep-9.": "rep-9",
		"who we are?": "notes/tide-table.md", `Is there a page called "Who We Are" here?`: "notes/tide-table.md",
		"find the paper titled Who we are": "notes/tide-table.md", "notes/tide-table.md": "notes/tide-table.md", "open tide-table.md": "notes/tide-table.md",
	} {
		if hits := f.search(query); len(hits) == 0 || hits[0].id != want || !hits[0].Named {
			t.Errorf("%q does not name %s", query, want)
		}
	}
	f.finds("1 in 5 read", "decoy")
}

func TestALongDocumentCrowdsOutNoOther(t *testing.T) {
	long := strings.Repeat("The heron waits for the heron. ", 20_000) + "A bittern booms."
	var others string
	for i := range 12 {
		others += line(i, "One heron among a great crowd of other birds.")
	}
	f := newFixture(t, "long.txt", long, "l.jsonl", others)
	f.update(Summary{Added: 13, Documents: 13}, ".")
	if hits := f.search("heron"); len(hits) != 13 || len(hits[0].Passages) != hitPassages {
		t.Errorf("there are %d hits", len(hits))
	}
	if p := f.search("bittern")[0].Passages[0]; long[p.Offset:] != p.Text || len(p.Text) > maxPassageBytes {
		t.Errorf("the passage at %d has %d bytes", p.Offset, len(p.Text))
	}
}

func TestAQueryIsNeverSyntax(t *testing.T) {
	f := newFixture(t, "a.md", "The otter swims.")
	f.update(Summary{Added: 1, Documents: 1}, ".")
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{`"`, "'", "*", "^", "(", "NOT ", " AND ", "NEAR(", "title:", "-", "\x00", "{", "1.2."}))
	rapid.Check(t, func(t *rapid.T) {
		query := strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "pieces"), "") + " otter"
		if results, err := f.Search(f.t.Context(), Query{Text: query}); err != nil || len(results.Hits) != 1 {
			t.Fatalf("%d hits: %v", len(results.Hits), err)
		}
	})
	var many string
	for i := range 3 * maxTerms {
		many += fmt.Sprint(i, " ")
	}
	f.finds(many+"otter", "a.md")
	f.finds("", "")
}
