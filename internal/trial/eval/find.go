package eval

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
)

// TestFile is a test file, with the file of its machine.
type TestFile struct{ File, Machine string }

// testName matches machine.test.yaml, and the near misses that would otherwise never be run.
var testName = regexp.MustCompile(`(?i)^(.+)[._]tests?\.(ya?ml|json|jsonl|ndjson)$`)

// FindTests gives the test files that some paths stand for, each once. A folder stands for those
// in it, and a machine for those beside it, unless files of cases follow it: it is then their
// machine, whatever their names. It is an error if a path stands for none.
func FindTests(paths []string) (all []TestFile, err error) {
	for given := paths; len(paths) > 0; {
		path, cases := filepath.Clean(paths[0]), paths[1:]
		if end := slices.IndexFunc(cases, func(file string) bool { return !mayFollow(path, file, given) }); end >= 0 {
			cases = cases[:end]
		}
		var found []TestFile
		switch info, unreadable := os.Stat(path); {
		case unreadable != nil:
			return nil, fmt.Errorf("%s can't be read: %w", path, errors.Unwrap(unreadable))
		case info.IsDir():
			found, err = testsIn(path)
		case holdsCases(path):
			found = make([]TestFile, 1)
			found[0], err = withMachine(path)
		case len(cases) == 0:
			found, err = testsOf(path)
		default:
			for _, file := range cases {
				found, paths = append(found, TestFile{filepath.Clean(file), path}), paths[1:]
			}
		}
		if err != nil {
			return nil, err
		}
		all, paths = append(all, slices.DeleteFunc(found, func(f TestFile) bool { return slices.Contains(all, f) })...), paths[1:]
	}
	return all, nil
}

// mayFollow reports whether a file has cases, and is named after no other machine among those given.
func mayFollow(machine, file string, given []string) bool {
	own, err := withMachine(filepath.Clean(file))
	return holdsCases(file) && (err != nil || own.Machine == machine || !slices.ContainsFunc(given, func(path string) bool { return filepath.Clean(path) == own.Machine }))
}

// holdsCases tells a file of cases from a machine.
func holdsCases(file string) bool {
	if testName.MatchString(filepath.Base(file)) || isLines(file) {
		return true
	}
	data, _ := readAtMost(file, document.MaxBytes) // Loading it will say what is wrong.
	l := &loader{Report: &document.Report{File: file}}
	return l.parse(data).Get("cases") != nil
}

// withMachine finds refund.yaml for refund.test.yaml, and for refund.limits.test.yaml.
func withMachine(file string) (TestFile, error) {
	name := testName.FindStringSubmatch(filepath.Base(file))
	if name == nil {
		return TestFile{}, fmt.Errorf("%s is not named after a machine; name its machine before it, as in `pawl test machine.yaml %[1]s`", file)
	}
	whole := name[1]
	for stem := whole; stem != ""; stem = stem[:max(strings.LastIndex(stem, "."), 0)] {
		for _, extension := range []string{".yaml", ".yml", ".json"} {
			machine := filepath.Join(filepath.Dir(file), stem+extension)
			if info, err := os.Stat(machine); err == nil && !info.IsDir() {
				return TestFile{file, machine}, nil
			}
		}
	}
	return TestFile{}, fmt.Errorf("%s has no machine: there is no %s.yaml beside it; name a test file after its machine", file, whole)
}

// testFilesIn leaves out hidden files, such as an editor's copies.
func testFilesIn(folder string) (files []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && !strings.HasPrefix(name, ".") && testName.MatchString(name) {
			files = append(files, filepath.Join(folder, name))
		}
	}
	return files, err
}

func testsOf(machine string) (found []TestFile, err error) {
	files, err := testFilesIn(filepath.Dir(machine))
	for _, file := range files {
		// A test file with no machine is no concern of this one.
		if test, _ := withMachine(file); test.Machine == filepath.Clean(machine) {
			found = append(found, test)
		}
	}
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s has no test file; write cases in %s.test.yaml", machine, strings.TrimSuffix(machine, filepath.Ext(machine)))
	}
	return found, err
}

func testsIn(folder string) (found []TestFile, err error) {
	files, err := testFilesIn(folder)
	for _, file := range files {
		test, err := withMachine(file)
		if err != nil {
			return nil, err
		}
		found = append(found, test)
	}
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("there is no test file in the folder %s; the tests of machine.yaml go in machine.test.yaml, and `pawl new NAME` writes both", folder)
	}
	return found, err
}
