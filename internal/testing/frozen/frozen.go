// Package frozen holds evidence and stores that the release f5ae736 wrote, which every
// later release must verify, open and carry on. Its own tests check the evidence, and
// those of its folder stores check the stores.
//
// Nothing in the project can write these files again, and a test pins their checksum.
// When a test of them fails, the code has broken a promise to users: mend the code. A
// later release gets a folder of its own.
//
// # How the files were made
//
// In evidence.tar.gz, verdicts.json has what the release's `pawl verify` said of each
// file in these folders:
//
//   - tools: the release's binary ran programs, and called HTTP and MCP servers on
//     loopback that answered with each kind of error.
//   - transcripts: a copy of the release's source, with a generator added to the core's
//     tests, played the core's transcripts and wrote their records out.
//   - cases: it played further transcripts, of decisions that later semantics may change.
//   - expressions, schemas, replies: it put each of a list of expressions, schemas and
//     malformed replies in each place where a machine takes one. These runs copy every
//     last.error to their data, and show that to a model.
//   - simulator: 300 of 1,320 simulated runs, picked for the most varied inputs and events.
//   - sqlite, postgres: every run of the two stores, as exported when they were frozen.
//
// In stores.tar.gz, the same commands were run on a SQLite and on a PostgreSQL store, and
// some were killed part-way. The program was the release with two changes, so that no test
// depends on the date or on a folder: its clock was set back to 2020, and it pinned runs
// to the folder "/". Beside each store are its tokens, the ledger to which its tools had
// added a line for each write, and the notices that the release went on to deliver from it.
// The keys and tokens were made for these files, and guard nothing.
//
// The folder vectors came with the release. See docs/reference/evidence.md.
//
// Every model was scripted.
package frozen

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"

	"github.com/pawl/pawl/internal/testing/must"
)

// Path gives the place of one of the release's files, which must only be read.
func Path(name string) string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(source), "testdata", "f5ae736", filepath.FromSlash(name))
}

// Archive reads one of the release's archives into memory.
func Archive(t testing.TB, name string) fs.FS {
	t.Helper()
	file, err := os.Open(Path(name))
	must.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must.NoError(t, err)
	archive, files := tar.NewReader(unzipped), fstest.MapFS{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must.NoError(t, err)
		if header.Typeflag == tar.TypeReg {
			data, err := io.ReadAll(archive)
			must.NoError(t, err)
			files[path.Clean(header.Name)] = &fstest.MapFile{Data: data}
		}
	}
}
