package sqlite

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/pawl/pawl/internal/journal"
	"github.com/pawl/pawl/internal/testing/must"
)

const roleVariable = "PAWL_TEST_STORE_ROLE"

// roles is what the test binary can do as a child process, with a store and a run.
var roles = map[string]func(ctx context.Context, r *testRun) error{
	// It makes a short run, and prints the once secret.
	"visit": func(ctx context.Context, r *testRun) error {
		for range 5 {
			if err := r.step(ctx, []byte("{}")); err != nil {
				return err
			}
		}
		fmt.Printf("%x\n", r.store.OnceSecret())
		return nil
	},
	// It prints the run's length after each commit, until it is killed.
	"write": func(ctx context.Context, r *testRun) error {
		for {
			if err := r.step(ctx, []byte("{}")); err != nil {
				return err
			}
			fmt.Println(r.chain.Len)
		}
	},
	// It takes a lease, and starts a child that lives until the test closes its input.
	"spawn": func(ctx context.Context, r *testRun) error {
		if err := r.step(ctx, nil); err != nil {
			return err
		}
		cmd := command(ctx, "echo")
		cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
		return cmd.Run()
	},
}

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	if err := play(context.Background(), role); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func play(ctx context.Context, role string) error {
	if role == "echo" {
		_, err := io.Copy(os.Stdout, os.Stdin)
		return err
	}
	fmt.Println("ready")
	if _, err := fmt.Scanln(new(string)); err != nil {
		return err
	}
	s, err := Open(ctx, os.Args[1])
	if err != nil {
		return err
	}
	return errors.Join(roles[role](ctx, runIn(s, journal.RunID(os.Args[2]))), s.Close())
}

func command(ctx context.Context, role string, args ...string) *exec.Cmd {
	self, _ := os.Executable()
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	cmd.Stderr = os.Stderr
	return cmd
}

type child struct {
	*exec.Cmd
	t   *testing.T
	in  io.Writer
	out *bufio.Scanner
}

// startChild returns a process that will open the store when told to.
func startChild(t *testing.T, role, path string, run journal.RunID) *child {
	t.Helper()
	// Unlike a Cmd's own pipes, these stay open when the child is gone.
	childIn, in, err := os.Pipe()
	must.NoError(t, err)
	out, childOut, err := os.Pipe()
	must.NoError(t, err)
	c := &child{Cmd: command(t.Context(), role, path, string(run)), t: t, in: in, out: bufio.NewScanner(out)}
	c.Stdin, c.Stdout = childIn, childOut
	must.NoError(t, errors.Join(c.Start(), childIn.Close(), childOut.Close()))
	t.Cleanup(func() {
		_ = c.Wait() // the test's context has killed it, if nothing else has
		must.NoError(t, errors.Join(in.Close(), out.Close()))
	})
	c.expect("ready")
	return c
}

func (c *child) tell(line string) {
	_, err := fmt.Fprintln(c.in, line)
	must.NoError(c.t, err)
}

func (c *child) line() string {
	c.out.Scan()
	return c.out.Text()
}

func (c *child) expect(want string) {
	c.t.Helper()
	if got := c.line(); got != want {
		c.t.Fatalf("the child said %q, want %q", got, want)
	}
}

func (c *child) kill() {
	must.NoError(c.t, c.Process.Kill())
	if c.Wait() == nil {
		c.t.Fatal("the child ended before it was killed")
	}
}

func isLeased(t *testing.T, s *Store, run journal.RunID) {
	t.Helper()
	if _, err := s.Acquire(t.Context(), run); !errors.Is(err, journal.ErrLeased) {
		t.Fatalf("taking a held lease gave %v", err)
	}
}

func TestRacingFirstOpens(t *testing.T) {
	path := newPath(t) + "/new/pawl.db"
	children := make([]*child, 12)
	for i := range children {
		children[i] = startChild(t, "visit", path, journal.RunID(fmt.Sprint(i)))
	}
	for _, c := range children {
		c.tell("go")
	}
	s := openAt(t, path)
	for i, c := range children {
		c.expect(fmt.Sprintf("%x", s.OnceSecret()))
		must.NoError(t, c.Wait())
		if chain := follow(t, s, journal.RunID(fmt.Sprint(i))); chain.Len != 5 {
			t.Errorf("run %d has %d records of 5", i, chain.Len)
		}
	}
	must.NoError(t, s.Close())
	onlyFiles(t, path, "pawl.db", "pawl.db-mark")
}

func TestAKilledWriterLosesItsLeaseAndNoCommit(t *testing.T) {
	path := newPath(t)
	for i := range 5 {
		id := journal.RunID(fmt.Sprint(i))
		c := startChild(t, "write", path, id)
		c.tell("go")
		c.expect("1")
		s := openAt(t, path)
		isLeased(t, s, id)
		if i%2 == 0 {
			// Then the next to open the store has to recover its log.
			must.NoError(t, s.Close())
		}
		c.kill()
		answered := int64(1)
		for c.out.Scan() {
			var err error
			answered, err = strconv.ParseInt(c.out.Text(), 10, 64)
			must.NoError(t, err)
		}
		if i%2 == 0 {
			s = openAt(t, path)
		}

		lease, err := s.Acquire(t.Context(), id)
		must.NoError(t, err)
		r := testRun{store: s, chain: follow(t, s, id), lease: lease}
		if lease.Epoch != 2 || r.chain.Len < answered || r.chain.Len > answered+1 {
			t.Fatalf("after %d commits were answered there are %d, and the epoch is %d", answered, r.chain.Len, lease.Epoch)
		}
		must.NoError(t, r.step(t.Context(), nil))
		must.NoError(t, s.Close())
		onlyFiles(t, path, "pawl.db", "pawl.db-mark")
	}
}

func TestCrashesNeverLookLikeARestore(t *testing.T) {
	path := newPath(t)
	s := openAt(t, path)
	for round := range 3 {
		var writers []*child
		for i := range 3 {
			c := startChild(t, "write", path, journal.RunID(fmt.Sprint(round, i)))
			c.tell("go")
			writers = append(writers, c)
		}
		for _, c := range writers {
			for step := 1; step <= 5*round+1; step++ {
				c.expect(fmt.Sprint(step))
				must.NoError(t, s.Check(t.Context()))
			}
			c.kill()
		}
		must.NoError(t, s.Close())
		s = openAt(t, path)
		started(t, s, journal.RunID(fmt.Sprint("after ", round)))
	}
}

func TestAnOrphanDoesNotKeepItsParentsLease(t *testing.T) {
	path := newPath(t)
	s, c := openAt(t, path), startChild(t, "spawn", path, "a")
	c.tell("go\nstarted")
	c.expect("started")
	isLeased(t, s, "a")
	c.kill()
	_, err := s.Acquire(t.Context(), "a")
	must.NoError(t, err)
	c.tell("still here")
	c.expect("still here")
}
