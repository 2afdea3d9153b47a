package transcript

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// readAll describes each line of a file, and how the file ended.
func readAll(file string) string {
	r, err := NewReader(strings.NewReader(file))
	var out strings.Builder
	for err == nil {
		var line Line
		line, err = r.Next()
		if line.Err != nil {
			fmt.Fprintf(&out, "%d %.31s; ", line.Number, line.Err)
		} else if err == nil {
			fmt.Fprintf(&out, "%d %.10s; ", line.Number, sketch(line.Transcript))
		}
	}
	return out.String() + err.Error()
}

func zipped(parts ...string) string {
	var out bytes.Buffer
	for _, part := range parts {
		w := gzip.NewWriter(&out)
		_, _ = io.WriteString(w, part) // to memory
		_ = w.Close()
	}
	return out.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	line := list(hello)
	clean := line + "\n\n" + line + "\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]string{
		"clean":           clean,
		"no last newline": strings.TrimSpace(clean),
		"BOM and CRLF":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"spaces":          " " + strings.ReplaceAll(clean, "\n", " \t\n"),
		"UTF-16":          wide,
		"gzip":            zipped("\ufeff" + clean),
		"joined":          zipped("\ufeff"+line+"\n\n", "\ufeff"+line),
	} {
		if got := readAll(file); got != `1 u"hi"; 3 u"hi"; EOF` {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestDamagedFiles(t *testing.T) {
	line := list(hello) + "\n"
	whole := zipped(line, line)
	long := func(size int) string { return `[{"role":"user","content":"` + strings.Repeat("x", size) + `"}]` + "\n" }
	for _, c := range [][2]string{
		{"", "EOF"},
		{"{\n" + line, `1 the JSON ends early; write {"me; 2 u"hi"; EOF`},
		{whole[:3], "the gzip data ends early, so the file is cut short"},
		{whole[:len(whole)/2+20], `1 u"hi"; 2 the JSON ends early; write {"me; the gzip data ends early, so the file is cut short`},
		{whole[:len(whole)-2], `1 u"hi"; 2 u"hi"; the gzip data ends early, so the file is cut short`},
		{whole[:len(whole)-1] + "x", `1 u"hi"; 2 u"hi"; the gzip data is damaged: gzip: invalid checksum`},
		{long(1<<20) + long(MaxLineBytes) + line, `1 u"xxxxxxxx; 2 the line is longer than the lim; 3 u"hi"; EOF`},
	} {
		if got := readAll(c[0]); got != c[1] {
			t.Errorf("got  %s\nwant %s", got, c[1])
		}
	}
}

func TestArraysAndIndentedValues(t *testing.T) {
	record := `{"messages":` + list(hello) + "}"
	for file, want := range map[string]string{
		list(record, "7", record):                 `1 u"hi"; 2 it is no transcript; write {"me; 3 u"hi"; EOF`,
		"\ufeff[\r\n" + list(hello) + "\r\n]\r\n": `1 u"hi"; EOF`,
		"[\n" + hello + "\n]\n":                   `1 u"hi"; EOF`,
		strings.Repeat("{\n"+record[1:], 2):       `1 u"hi"; 2 u"hi"; EOF`,
		zipped(list(record, record)):              `1 u"hi"; 2 u"hi"; EOF`,
		"[" + record + "," + record[:9]:           `1 u"hi"; the JSON ends early, in item 2, so the file is cut short`,
		"[" + record:                              `1 u"hi"; the JSON ends early, in item 2, so the file is cut short`,
	} {
		if got := readAll(file); got != want {
			t.Errorf("%q:\n got %s\nwant %s", file, got, want)
		}
	}
}
