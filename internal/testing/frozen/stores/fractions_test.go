package stores_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// The release's binary made fractions.db.gz, by running fractions.yaml on the first five inputs
// below. It computed amounts such as 3.3000000000000003, 110.00000000000001 and 0.2199999999999875.
// The run "erased" was then erased, and "held" still waits for approval.
func TestKeysWithComputedFractionsStillHold(t *testing.T) {
	testenv.Program(t, "cat")
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := &store{dir: t.TempDir()}
			must.NoError(t, os.CopyFS(s.dir, os.DirFS("testdata")))
			packed := must.Value(os.Open("testdata/fractions.db.gz"))
			defer packed.Close()
			file := filepath.Join(s.dir, "pawl.db")
			must.NoError(t, os.WriteFile(file, must.Value(io.ReadAll(must.Value(gzip.NewReader(packed)))), 0o600))
			s.env = []string{asPawl + "=1", "PATH=" + os.Getenv("PATH"), "PAWL_KEY=" + file + ".key", "PAWL_STORE=" + file}
			if kind == "postgres" {
				s.env = append(s.env, "PAWL_STORE="+testenv.Postgres(t))
				s.pawl(t, 0, "migrate", "--from", file)
			}
			s.pawl(t, 0, "approve", "held")
			s.pawl(t, 0, "resume", "held")

			for _, c := range []struct {
				id, price, less string
				exit            int
			}{
				{"near", "3.5", "0.5", 1},
				{"whole", "100.5", "0.5", 1},
				{"far", "100.1", "99.9", 1},
				{"erased", "3.5", "0.5", 1},
				{"held", "3.5", "0.5", 1},
				{"near", "3.51", "0.5", 0},
				{"erased", "3.5000001", "0.5", 0},
				{"other", "3.5", "0.5", 0},
			} {
				input := filepath.Join(s.dir, "input.json")
				must.NoError(t, os.WriteFile(input, fmt.Appendf(nil, `{"id": %q, "price": %s, "less": %s}`, c.id, c.price, c.less), 0o600))
				r := decode[run](t, s.pawl(t, c.exit, "run", "fractions.yaml", "--input", input, "--json"))
				if strings.Contains(r.Denied, "once") != (c.exit == 1) {
					t.Errorf("with %+v, the run is %+v", c, r)
				}
			}
		})
	}
}
