package extract

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func stream(keys, content string) string {
	return fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", keys, len(content), content)
}

// pdfFile numbers its objects from 1. The first is the tree of pages.
func pdfFile(objects ...string) []byte {
	file, table := []byte("%PDF-2.0\n"), "0000000000 65535 f \n"
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	const end = "xref\n0 %d\n%strailer\n<</Size %[1]d/Root<</Pages 1 0 R>>>>\nstartxref\n%[3]d\n%%%%EOF\n\x00\x00"
	return fmt.Appendf(file, end, len(objects)+1, table, len(file))
}

// onePage has a simple font F, a composite font C, a composite font U with no map to
// Unicode, and a form X. Every glyph is half as wide as it is high.
func onePage(content string) []byte {
	const composite = "/Subtype/Type0/Encoding/Identity-H/DescendantFonts[<</DW 900/W[1[500] 2 3 500]>>]"
	return pdfFile(
		"<</Type/Pages/Count 1/Kids[2 0 R]>>",
		"<</Type/Page/Contents 3 0 R/Resources<</XObject<</X 5 0 R>>/Font<</F<</Encoding/WinAnsiEncoding>>"+
			"/C<<"+composite+"/ToUnicode 4 0 R>>/U<<"+composite+">>>>>>>>",
		stream("", content),
		stream("", "/CIDInit /ProcSet findresource begin 1 beginbfchar <0001> <FB01> endbfchar 1 beginbfrange <0002> <0003> <006E> endbfrange end"),
		stream("/Subtype/Form", "BT /F 10 Tf (In a form.) Tj ET"))
}

func TestPDFText(t *testing.T) {
	for name, c := range map[string]struct{ content, want string }{
		"headings and wrapped lines": {
			`BT /F 20 Tf (Fares) Tj /F 10 Tf 12 TL 0 -30 Td (A ticket for the cros-) Tj (sing by ferry costs) ' (12 \200.) ' 0 -30 Td (Dogs go free.) Tj ET`,
			"# Fares\n\nA ticket for the crossing by ferry costs 12 €.\n\nDogs go free.\n\n",
		},
		"gaps and kerning": {"BT /F 10 Tf [(T) 80 (wo) -300 (words)] TJ ET", "Two words\n\n"},
		"a composite font": {"BT /C 10 Tf <0001> Tj 5 0 Td <0002> Tj 9 0 Td <00020003> Tj ET", "fin no\n\n"},
		"a rotated page":   {"0 1 -1 0 0 0 cm BT /F 10 Tf (On its side.) Tj ET", "On its side.\n\n"},
		"a form":           {"/X Do", "In a form.\n\n"},
		"an inline image":  {"BI /W 1 /H 1 ID (<\xff\nEI BT /F 10 Tf (After.) Tj ET", "After.\n\n"},
	} {
		if d, err := PDF(t.Context(), onePage(c.content)); d.Text != c.want || err != nil {
			t.Errorf("%s: got %q, %v", name, d.Text, err)
		}
	}
}

func TestPDFRefusals(t *testing.T) {
	whole := onePage("BT /F 10 Tf (Text.) Tj ET")
	for want, file := range map[string][]byte{
		"it has no text, and may be a scan": onePage("0 0 9 9 re f"),
		"its fonts don't say which letters": onePage("BT /U 10 Tf <00010002> Tj ET"),
		"it is damaged":                     whole[:len(whole)/2],
		"a kind of PDF that can't be read":  pdfFile("<</Type/Pages/Count 1/Kids[<</Type/Page/Contents 2 0 R>>]>>", stream("/Filter/Unknown", "x")),
	} {
		if _, err := PDF(t.Context(), file); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAPDFThatNeverEndsIsStoppedAtEitherLimit(t *testing.T) {
	ownChild := pdfFile("<</Type/Pages/Count 1/Kids[1 0 R]>>")
	if _, err := runReader(t.Context(), pdfRequest{pdfLimits{50 * time.Millisecond, 1 << 30}, ownChild}); !errors.Is(err, ErrNotRead) {
		t.Errorf("the limit of time gives %v", err)
	}
	if _, err := runReader(t.Context(), pdfRequest{pdfLimits{time.Minute, 1 << 20}, ownChild}); !strings.Contains(fmt.Sprint(err), "1 MiB of memory") {
		t.Errorf("the limit of memory gives %v", err)
	}
}
