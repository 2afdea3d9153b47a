package text

import (
	"slices"
	"testing"
)

func TestWhatASearchFinds(t *testing.T) {
	index := slices.Collect(IndexWords("Zoë's invoice ref:INV-77, 12 crates for ann@example.com 東京都に送る \xff"))
	for search, want := range map[string]bool{
		"inv-77": true, "ＩＮＶ ７７": true, "ZOE\u0308": true, "crates invoice": true, "ann@example.com": true, "example.com": true, "東京": true, "(77)": true,
		"inv-12": false, "invo": false, "ann@example.org": false, "京東": false, "crates 13": false,
	} {
		if found := !slices.ContainsFunc(SearchWords(search), func(word string) bool { return !slices.Contains(index, word) }); found != want {
			t.Errorf("%q: found is %v", search, found)
		}
	}
}
