package eval

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// TestFile is a test file, with the file of its machine.
type TestFile struct{ File, Machine string }

// testName matches machine.test.yaml, and the near misses that would otherwise never be run.
var testName = regexp.MustCompile(`(?i)^(.+)[._]tests?\.(ya?ml|json|jsonl|ndjson)$`)

// FindTests gives the test files that a path stands for: itself, those beside a machine, or
// those in a folder. It is an error if there are none.
func FindTests(path string) ([]TestFile, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s can't be read: %w", path, errors.Unwrap(err))
	case info.IsDir():
		return testsIn(path)
	case testName.MatchString(filepath.Base(path)):
		test, err := withMachine(path)
		return []TestFile{test}, err
	}
	return testsOf(path)
}

// withMachine finds refund.yaml for refund.test.yaml, and for refund.limits.test.yaml.
func withMachine(file string) (TestFile, error) {
	whole := testName.FindStringSubmatch(filepath.Base(file))[1]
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
