package eval

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend/store"
	"github.com/pawl/pawl/internal/effect/model"
	"github.com/pawl/pawl/internal/journal"
)

// MaxReportBytes is the size of the largest report that is read.
const MaxReportBytes = 256 << 20

// Folder is where a store's reports are saved, each as ID.json. A store that is no
// file has the default one's.
func Folder(location string) string {
	return store.Local(location) + ".evals"
}

// JSON gives the report as it is saved.
func (r *Report) JSON() ([]byte, error) {
	data, err := json.Marshal(r, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	return append(data, '\n'), err
}

// Save puts the report in a folder, and gives its file.
func (r *Report) Save(folder string) (string, error) {
	data, err := r.JSON()
	if err != nil {
		return "", err
	}
	file := filepath.Join(folder, r.ID+".json")
	return file, writeWhole(file, data)
}

// writeWhole writes a file that a reader sees whole or not at all.
func writeWhole(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), ".draft-")
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err = cmp.Or(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), file)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}

// ReadReport reads a saved report, and works its figures out again.
func ReadReport(data []byte) (*Report, error) {
	const advice = "give the JSON that `pawl eval` saved"
	var head struct {
		Format int `json:"pawl_eval"`
	}
	r := &Report{}
	if err := json.Unmarshal(data, &head); err != nil || head.Format < 1 {
		return nil, errors.New("it is not a whole evaluation report; " + advice)
	} else if head.Format > Format {
		return nil, fmt.Errorf("the report has the format %d, which is newer than this program's; upgrade pawl", head.Format)
	} else if err := json.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("the report is damaged (%w); %s", err, advice)
	}
	hollow := func(c *Result) bool { return c == nil || len(c.Runs) == 0 || slices.Contains(c.Runs, nil) }
	if len(r.Cases) == 0 || slices.ContainsFunc(r.Cases, hollow) {
		return nil, errors.New("the report lacks cases or their runs; " + advice)
	}
	if c := r.Comparison; c != nil && slices.ContainsFunc(slices.Concat(c.Regressions, c.Improvements), func(c Change) bool { return c.Kind == "case" && c.Now == nil }) {
		return nil, errors.New("the report's comparison is damaged; " + advice)
	}
	r.summarize()
	return r, nil
}

// Forget deletes the reports in a folder that tell of any of some runs, and those runs' saved scripts.
func Forget(folder string, runs []journal.RunID) error {
	gone := map[string]bool{}
	for _, id := range runs {
		gone[string(id)] = true
	}
	entries, _ := os.ReadDir(folder) // There may be no folder.
	for _, entry := range entries {
		file := filepath.Join(folder, entry.Name())
		if len(gone) == 0 || entry.IsDir() || filepath.Ext(file) != ".json" {
			continue
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		report, err := ReadReport(data)
		if err != nil {
			continue
		}
		for _, name := range report.filesOf(gone, file) {
			if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// filesOf lists the saved scripts of some runs, and then the report's own file, if it tells of any of them.
func (r *Report) filesOf(runs map[string]bool, file string) (files []string) {
	var own []string
	for _, c := range r.Cases {
		for _, run := range c.Runs {
			if !runs[run.Run] {
				continue
			}
			own = []string{file}
			for _, name := range run.Models {
				if _, script := model.Split(name); model.Scripted(name) {
					files = append(files, filepath.Join(filepath.Dir(file), scriptsName, filepath.Base(script)))
				}
			}
		}
	}
	return append(files, own...)
}
