package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/testenv"
	"github.com/pawl/pawl/internal/trial/transcript"
)

// summarize audits a file as the command does, and calls each after every line.
func summarize(t testing.TB, a *Auditor, file io.Reader, each func(*Report)) *Summary {
	lines, err := transcript.NewReader(file)
	s := NewSummary()
	for err == nil {
		var line transcript.Line
		line, err = lines.Next()
		if err == nil {
			report := a.Audit(line)
			s.Add(report)
			each(report)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return s
}

// The counts of calls and results were taken from the files with another program.
func TestOutsideTranscripts(t *testing.T) {
	for name, want := range map[string]struct{ calls, unanswered int }{"airline": {577, 0}, "banking": {3592, 2}} {
		t.Run(name, func(t *testing.T) {
			dir := testenv.Data(t, name)
			labels, err := os.ReadFile(filepath.Join(dir, "labels.jsonl"))
			if err != nil {
				t.Fatal(err)
			}
			file, err := os.Open(filepath.Join(dir, "transcripts.jsonl.gz"))
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			s := summarize(t, auditor(t), file, func(r *Report) {
				if entered, _ := r.Result.([]any); r.Error != "" || len(entered) != len(r.Calls) {
					t.Errorf("line %d: %d of %d calls are in the history: %s", r.Line, len(entered), len(r.Calls), r.Error)
				}
			})
			if s.Transcripts != bytes.Count(labels, []byte("\n")) || s.Calls[Deny] != want.calls || s.Unanswered != want.unanswered || s.Orphans != 0 {
				t.Errorf("%+v", s)
			}
		})
	}
}

// conversations writes n different transcripts, and never holds more than one.
func conversations(n int) io.ReadCloser {
	const exchange = `{"role":"assistant","tool_calls":[{"id":"c","function":{"name":%q,"arguments":"{\"id\":%d}"}}]},{"role":"tool","tool_call_id":"c","content":%q}`
	r, w := io.Pipe()
	go func() {
		defer w.Close()
		for i := range n {
			line := `{"messages":[{"role":"user","content":"Pay it, please."}`
			for _, tool := range []string{"pay", "look", "pay", fmt.Sprint("unlisted", i)} {
				line += "," + fmt.Sprintf(exchange, tool, i, strings.Repeat("text ", 200))
			}
			if _, err := io.WriteString(w, line+"]}\n"); err != nil {
				return
			}
		}
	}()
	return r
}

// BenchmarkGrowth gives the time and the peak live heap for ten times the transcripts,
// as ratios. With `once`, each transcript leaves a new key behind.
func BenchmarkGrowth(b *testing.B) {
	const few, many = 2000, 20000
	for name, edits := range map[string][]string{"plain": {", once: args.id", ""}, "once": nil} {
		b.Run(name, func(b *testing.B) {
			measure := func(n int) (seconds, heap float64) {
				file, began := conversations(n), b.Elapsed()
				defer file.Close()
				s := summarize(b, auditor(b, edits...), file, func(r *Report) {
					if r.Line%(n/20) == 0 {
						b.StopTimer()
						defer b.StartTimer()
						var m runtime.MemStats
						runtime.GC()
						runtime.GC() // the first leaves what pools hold
						runtime.ReadMemStats(&m)
						heap = max(heap, float64(m.HeapAlloc))
					}
				})
				if s.Stopped != n || s.Calls[Allow] < n {
					b.Fatalf("%+v", s)
				}
				return (b.Elapsed() - began).Seconds(), heap
			}
			t1, h1 := measure(few)
			t2, h2 := measure(many)
			b.ReportMetric(t2/t1, "time-ratio")
			b.ReportMetric(h2/h1, "heap-ratio")
			b.ReportMetric((h2-h1)/(many-few), "B/transcript")
			b.ReportMetric(many/t2, "transcripts/s")
		})
	}
}
