package extract

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

// wordFile takes each part's name, and then its contents.
func wordFile(t *testing.T, parts ...string) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for i := 0; i < len(parts); i += 2 {
		w, err := archive.Create("word/" + parts[i])
		must.NoError(t, err)
		_, err = io.WriteString(w, parts[i+1])
		must.NoError(t, err)
	}
	must.NoError(t, archive.Close())
	return file.Bytes()
}

func TestWordGivesWhatAReaderSees(t *testing.T) {
	run := func(text string) string { return "<w:r><w:t>" + text + "</w:t></w:r>" }
	d, err := Word(wordFile(t,
		"styles.xml", `<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>`,
		"footnotes.xml", "<w:p>"+run("A note.")+"</w:p>",
		"document.xml", `<w:p><w:pPr><w:pStyle w:val="berschrift1"/></w:pPr>`+run("Fares")+"</w:p>"+
			"<w:p>"+run("A tic")+run("ket costs ")+"<w:del><w:r><w:delText>9</w:delText></w:r></w:del><w:ins>"+run("12")+"</w:ins>"+
			"<w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r><w:moveFrom>"+run("moved")+"</w:moveFrom>"+run(".")+"</w:p>"+
			"<w:tbl><w:tr><w:tc><w:p>"+run("Child")+"</w:p></w:tc><w:tc><w:p>"+run("free")+"</w:p></w:tc></w:tr></w:tbl>"))
	if want := (Document{"Fares", "## Fares\n\nA ticket costs 12.\n\nChild free\n\nA note.\n\n"}); d != want || err != nil {
		t.Errorf("got %q, %v", d, err)
	}
}

func TestWordRefusals(t *testing.T) {
	var claimsTooMuch bytes.Buffer
	archive := zip.NewWriter(&claimsTooMuch)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "word/document.xml", UncompressedSize64: maxPartBytes + 1})
	must.NoError(t, err)
	must.NoError(t, archive.Close())
	for _, c := range []struct {
		file []byte
		want string
	}{
		{claimsTooMuch.Bytes(), "unzips to more than the limit of 64 MiB"},
		{wordFile(t, "other.xml", ""), "is no Word file"},
		{wordFile(t, "document.xml", "<w:p><w:t"), "it is damaged"},
	} {
		if _, err := Word(c.file); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
