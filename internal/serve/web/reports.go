package web

import (
	"cmp"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/trial/eval"
	"github.com/pawl/pawl/internal/trial/lab"
)

const (
	// LabSuffix follows a machine's name in that of its lab report. Every other JSON file is an evaluation's.
	LabSuffix   = ".lab.json"
	maxLabBytes = 16 << 20

	reportsPerPage, casesPerPage = 25, 100
)

// reportFolder reads a folder of saved reports.
type reportFolder struct {
	folder string
	// mu lets one evaluation be parsed at a time, as each may be large.
	mu        sync.Mutex
	summaries map[string]evaluationSummary
}

// evaluationSummary is what a list shows of an evaluation. Its Report has no cases, and is nil if there is a Problem.
type evaluationSummary struct {
	Name, Problem, Headline string
	Report                  *eval.Report
	OK                      bool

	size  int64
	saved time.Time
}

// read gives a file that lies directly in the folder. Its errors don't say where that is.
func (s *reportFolder) read(name string, limit int) (data []byte, saved time.Time, err error) {
	path := filepath.Join(s.folder, name)
	info, err := os.Stat(path)
	if err != nil || !filepath.IsLocal(name) || filepath.Base(name) != name || !info.Mode().IsRegular() {
		return nil, saved, fs.ErrNotExist
	}
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = text.ReadAll(file, limit)
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return data, info.ModTime(), err
}

type labReport struct {
	Findings []lab.Finding
	Held     int
	Skipped  []string
	Saved    time.Time
}

// lab gives a machine's lab report, or nil if it has none.
func (s *reportFolder) lab(machine string) (*labReport, error) {
	data, saved, err := s.read(machine+LabSuffix, maxLabBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	r := &labReport{Saved: saved}
	if err == nil {
		err = json.Unmarshal(data, &r.Findings)
		if err != nil || len(r.Findings) == 0 || slices.ContainsFunc(r.Findings, func(f lab.Finding) bool { return f.Attack == "" }) {
			err = errors.New("it is not the whole output of `pawl lab --json`")
		}
	}
	if err != nil {
		return nil, refuse(http.StatusUnprocessableEntity, "the file %s can't be read: %v", machine+LabSuffix, err)
	}
	for _, f := range r.Findings {
		if f.Held {
			r.Held++
		}
	}
	r.Skipped = lab.Untried(r.Findings)
	return r, nil
}

func isEvaluation(file string) bool {
	return strings.HasSuffix(file, ".json") && !strings.HasSuffix(file, LabSuffix) && !strings.HasPrefix(file, ".")
}

func (s *reportFolder) evaluation(name string) (r *eval.Report, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, _, err := s.read(name+".json", eval.MaxReportBytes)
	if errors.Is(err, fs.ErrNotExist) || !isEvaluation(name+".json") {
		return nil, refuse(http.StatusNotFound, "there is no such report")
	} else if err == nil {
		r, err = eval.ReadReport(data)
	}
	if err != nil {
		return nil, refuse(http.StatusUnprocessableEntity, "the file can't be read: %v", err)
	}
	return r, nil
}

// list gives a page of evaluations, the last saved first. A file is parsed again only when it changes.
func (s *reportFolder) list(skip int) (summaries []evaluationSummary, more bool, err error) {
	entries, err := os.ReadDir(s.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, false, err
	}
	s.mu.Lock()
	known := s.summaries
	s.mu.Unlock()
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(s.folder, entry.Name())); err == nil && info.Mode().IsRegular() && isEvaluation(entry.Name()) {
			summaries = append(summaries, evaluationSummary{Name: strings.TrimSuffix(entry.Name(), ".json"), size: info.Size(), saved: info.ModTime()})
		}
	}
	slices.SortFunc(summaries, func(a, b evaluationSummary) int { return cmp.Or(b.saved.Compare(a.saved), cmp.Compare(b.Name, a.Name)) })
	from := min(skip, len(summaries))
	to, kept := min(from+reportsPerPage, len(summaries)), map[string]evaluationSummary{}
	for i, h := range summaries {
		if old, ok := known[h.Name]; ok && old.size == h.size && old.saved.Equal(h.saved) {
			summaries[i] = old
		} else if from <= i && i < to {
			summaries[i] = s.summarize(h)
		}
		if summaries[i].Report != nil {
			kept[h.Name] = summaries[i]
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.summaries = kept
	return summaries[from:to], to < len(summaries), nil
}

func (s *reportFolder) summarize(h evaluationSummary) evaluationSummary {
	r, err := s.evaluation(h.Name)
	if err != nil {
		h.Problem = err.Error()
		return h
	}
	h.OK, h.Headline = r.OK(), r.Headline()
	h.Report, r.Cases = r, nil
	return h
}

func (v *visit) skip() int {
	n, _ := strconv.Atoi(v.query("skip"))
	return max(n, 0)
}

// positionPager gives the links of a list that is paged by position.
func (v *visit) positionPager(size int, more bool) pager {
	if !more {
		return v.pager("skip", "")
	}
	return v.pager("skip", strconv.Itoa(v.skip()+size))
}

func (v *visit) evaluations() error {
	summaries, more, err := v.reports.list(v.skip())
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "evaluations", page{Title: "Evaluations", Section: "evaluations", Data: map[string]any{
		"Reports": summaries, "Pager": v.positionPager(reportsPerPage, more),
	}})
}

// shownCase is a case, with the run that shows it best. Stored says that this store has that run.
type shownCase struct {
	*eval.Result
	Shown  *eval.Run
	Stored bool
}

func (v *visit) evaluation() error {
	r, err := v.reports.evaluation(v.r.PathValue("name"))
	if err != nil {
		return err
	}
	var failed, passed []shownCase
	for _, c := range r.Cases {
		if run := c.FirstFailure(); run != nil {
			failed = append(failed, shownCase{Result: c, Shown: run})
		} else {
			passed = append(passed, shownCase{Result: c, Shown: c.Runs[0]})
		}
	}
	cases := append(failed, passed...)[min(v.skip(), len(r.Cases)):]
	shown := cases[:min(casesPerPage, len(cases))]
	for i := range shown {
		_, err := v.service.Info(v.r.Context(), v.who, journal.RunID(shown[i].Shown.Run))
		shown[i].Stored = err == nil
	}
	return v.render(http.StatusOK, "evaluation", page{Title: "Evaluation of " + r.Machine.Name, Section: "evaluations", Data: map[string]any{
		"Report": r, "Cases": shown, "Pager": v.positionPager(casesPerPage, len(cases) > len(shown)),
	}})
}
