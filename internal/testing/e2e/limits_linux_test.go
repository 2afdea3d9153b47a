package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

const mib = 1 << 20

// The caps on one command. Time is the processor's, so that a busy machine fails nothing.
const (
	capTime   = 10 * time.Second
	capMemory = 512 * mib
)

// limit is a limit that the docs state. With no `at`, it is an input that is small and asks for much.
type limit struct {
	name string
	at   int
	// try writes the files for a size, and gives the command's arguments.
	try func(p *project, n int) string
	// inside is part of what is printed at the limit, and code the exit code then.
	inside string
	code   int
	// past is part of the refusal of one more.
	past string
	// recorded says that the refusal is a run's outcome. Otherwise nothing may be stored.
	recorded bool
	// costly ones need COSTLY=true.
	costly bool
	// time and memory, unless zero, replace the caps.
	time   time.Duration
	memory int
}

func TestLimits(t *testing.T) {
	must.NoError(t, build())
	for _, l := range limits {
		t.Run(l.name, func(t *testing.T) {
			if l.costly {
				testenv.Costly(t)
			}
			if l.inside != "" {
				l.trySize(t, "inside", l.at, l.inside)
			}
			if l.past != "" {
				l.trySize(t, "past", l.at+1, l.past)
			}
		})
	}
}

func (l limit) trySize(t *testing.T, trySize string, n int, want string) {
	t.Run(trySize, func(t *testing.T) {
		p := &project{t: t, dir: t.TempDir(), timeLimit: 10 * time.Minute}
		code, said := l.runCapped(p, strings.Fields(l.try(p, n)))
		if !strings.Contains(said, want) || trySize == "inside" && code != l.code || trySize == "past" && code != 1 && code != 2 {
			t.Fatalf("it exited %d, and was to say %q:\n%s", code, want, text.Clip(said, 600))
		} else if trySize == "inside" {
			return
		} else if len(said) > 64<<10 {
			t.Errorf("the refusal is %d bytes long", len(said))
		}
		if _, err := os.Stat(p.path(".pawl/pawl.db")); l.recorded {
			p.pawl(0, "replay", "r")
		} else if !errors.Is(err, fs.ErrNotExist) && p.pawl(0, "runs", "--json").stdout.String() != "" {
			t.Error("a run was stored")
		}
	})
}

var (
	peakField = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	timeField = regexp.MustCompile(`\) (?:\S+ ){11}(\d+) (\d+)`)
)

// runCapped runs pawl, and kills it at a cap. It watches /proc, because the peak that the
// system reports for a child that has ended includes this process's own.
func (l limit) runCapped(p *project, args []string) (code int, said string) {
	maxTime, maxMemory := cmp.Or(l.time, capTime), cmp.Or(l.memory, capMemory)
	c := p.start(args...)
	read := func(file string, field *regexp.Regexp) (sum int) {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", c.Process.Pid, file))
		for _, number := range field.FindStringSubmatch(string(data)) {
			n, _ := strconv.Atoi(number)
			sum += n
		}
		return sum
	}
	ended, peak := make(chan error), 0
	go func() { ended <- c.Wait() }()
	for {
		select {
		case err := <-ended:
			code, err = exitCode(err)
			must.NoError(p.t, err)
			took := c.ProcessState.UserTime() + c.ProcessState.SystemTime()
			if p.t.Logf("%.2f s, %d MiB", took.Seconds(), peak/mib); code == -1 {
				p.t.Fatalf("it was killed; the caps are %s and %d MiB", maxTime, maxMemory/mib)
			}
			return code, c.stderr.String() + c.stdout.String()
		case <-time.After(5 * time.Millisecond):
			const tick = 10 * time.Millisecond
			if peak = max(peak, read("status", peakField)<<10); peak > maxMemory || time.Duration(read("stat", timeField))*tick > maxTime {
				_ = c.Process.Kill() // It may have just ended.
			}
		}
	}
}
