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

// The release's binary made fractions.db.gz, by running the first seven cases below. It computed
// amounts such as 3.3000000000000003, 110.00000000000001 and 0.2199999999999875. The runs whose ids
// begin with "erased" were then erased, and "held" still waits for approval.
func TestKeysWithComputedFractionsStillHold(t *testing.T) {
	testenv.Program(t, "cat")
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := unpack(t, "fractions", kind)
			s.pawl(t, 0, "approve", "held")
			s.pawl(t, 0, "resume", "held")

			// An edit has since given the machine a function that the release lacked.
			source := string(must.Value(os.ReadFile(filepath.Join(s.dir, "fractions.yaml"))))
			edited := strings.Replace(source, "(input.price - input.less) * 1.1", `"round((input.price - input.less) * 1.1, 2)"`, 1)
			must.NoError(t, os.WriteFile(filepath.Join(s.dir, "edited.yaml"), []byte(edited), 0o600))

			for _, c := range []struct {
				machine, id, price, less string
				exit                     int
			}{
				{"fractions", "near", "3.5", "0.5", 1},
				{"fractions", "whole", "100.5", "0.5", 1},
				{"fractions", "far", "100.1", "99.9", 1},
				{"fractions", "erased", "3.5", "0.5", 1},
				{"fractions", "held", "3.5", "0.5", 1},
				{"fractions", "erased-far", "100.1", "99.9", 1},
				{"invoice", "erased-family", "100.1", "99.9", 1},
				{"edited", "erased-far", "100.1", "99.9", 1},
				{"fractions", "near", "3.51", "0.5", 0},
				{"fractions", "erased", "3.5000001", "0.5", 0},
				{"fractions", "other", "3.5", "0.5", 0},
				{"invoice", "erased-family", "100.2", "99.9", 0},
			} {
				input := filepath.Join(s.dir, "input.json")
				must.NoError(t, os.WriteFile(input, fmt.Appendf(nil, `{"id": %q, "price": %s, "less": %s}`, c.id, c.price, c.less), 0o600))
				r := decode[run](t, s.pawl(t, c.exit, "run", c.machine+".yaml", "--input", input, "--json"))
				if c.machine != "invoice" && strings.Contains(r.Denied, "once") != (c.exit == 1) {
					t.Errorf("with %+v, the run is %+v", c, r)
				}
			}
		})
	}
}

// unpack gives a store of a kind that has what the release's binary wrote to a packed one.
func unpack(t *testing.T, name, kind string) *store {
	s := &store{dir: t.TempDir()}
	must.NoError(t, os.CopyFS(s.dir, os.DirFS("testdata")))
	packed := must.Value(os.Open("testdata/" + name + ".db.gz"))
	defer packed.Close()
	file := filepath.Join(s.dir, "pawl.db")
	must.NoError(t, os.WriteFile(file, must.Value(io.ReadAll(must.Value(gzip.NewReader(packed)))), 0o600))
	s.env = []string{asPawl + "=1", "PATH=" + os.Getenv("PATH"), "PAWL_KEY=" + file + ".key", "PAWL_STORE=" + file}
	if kind == "postgres" {
		s.env = append(s.env, "PAWL_STORE="+testenv.Postgres(t))
		s.pawl(t, 0, "migrate", "--from", file)
	}
	return s
}

// The release's binary made cents.db.gz, by running cents.yaml at a price of 19.99, which it took for 1998 cents.
// The run "held" still waits for approval.
func TestWorkThatWasComputedOtherwiseIsNotDoneAgain(t *testing.T) {
	testenv.Program(t, "cat")
	s := unpack(t, "cents", "sqlite")
	s.pawl(t, 0, "approve", "held")
	s.pawl(t, 0, "resume", "held")
	for id, exit := range map[string]int{"paid": 1, "held": 1, "other": 0} {
		r := decode[run](t, s.pawl(t, exit, "run", "cents.yaml", "--input", fmt.Sprintf(`{"id": %q, "price": 19.99}`, id), "--json"))
		if strings.Contains(r.Denied, "once") != (exit == 1) {
			t.Errorf("with the id %s, the run is %+v", id, r)
		}
	}
	if r := decode[run](t, s.pawl(t, 1, "fork", "tip", "--live", "--json")); !strings.Contains(r.Denied, "has already made") {
		t.Errorf("the fork is %+v", r)
	}
}
