package expr_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// oneHourAhead is a zone file for UTC+1, with summer time as in the European Union.
func oneHourAhead() []byte {
	// The header counts no transitions, one type of time, and four bytes of names.
	header := "TZif2" + string(make([]byte, 31)) + "\x00\x00\x00\x01\x00\x00\x00\x04"
	block := header + "\x00\x00\x0e\x10\x00\x00CET\x00"
	return []byte(block + block + "\nCET-1CEST,M3.5.0,M10.5.0/3\n")
}

// Go reads TZ and ZONEINFO once, so the host with other zones is another process.
func TestTimesOnAHostWithOtherZones(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"Japan", "Atlantis"} {
		if err := os.WriteFile(filepath.Join(dir, name), oneHourAhead(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	again := exec.Command(os.Args[0], "-test.run=^TestTimes$")
	again.Env = append(os.Environ(), "ZONEINFO="+dir, "TZ="+filepath.Join(dir, "Atlantis"))
	if out, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTimes(t *testing.T) {
	const newYear = "cel.bind(t, timestamp('2025-12-31T15:30:10.5Z'), "
	for source, want := range map[string]string{
		newYear + `[t.getFullYear('Japan'), t.getMonth('Japan'), t.getDayOfYear('Japan'), t.getDayOfMonth('Japan'), t.getDate('Japan')])`:              `[2026,0,0,0,1]`,
		newYear + `[t.getDayOfWeek('Japan'), t.getHours('Japan'), t.getMinutes('Asia/Kathmandu'), t.getSeconds('Japan'), t.getMilliseconds('Japan')])`: `[4,0,15,10,500]`,
		newYear + `[t.getHours(), t.getHours(''), t.getHours('-03:30'), dyn(t).getHours(dyn('Japan')), dyn(t).getHours()])`:                            `[15,15,12,0,15]`,

		`timestamp('1850-01-01T00:00:00Z').getSeconds('Japan')`:                    `59`,
		`timestamp('2026-01-01T00:00:00+01:00').getHours('Japan')`:                 `8`,
		`timestamp('2026-01-01T00:00:00+01:00') + duration('4344h')`:               `"2026-07-01T00:00:00+01:00"`,
		`string(timestamp('2026-01-01T00:00:00' + '+01:00') + duration('4344h'))`:  `"2026-07-01T00:00:00+01:00"`,
		`'%s'.format([timestamp(dyn('2026-01-01T00:00:00+01:00'))]) + string(now)`: `"2025-12-31T23:00:00Z2030-01-02T03:04:05Z"`,
		`timestamp(0)`: `"1970-01-01T00:00:00Z"`,

		`now.getHours('Atlantis')`: `run: now.getHours('Atlantis'): unknown time zone "Atlantis"; give a name such as Europe/Paris`,
		`now.getHours('Local')`:    `run: now.getHours('Local'): the time zone Local depends on the host; name a zone`,
	} {
		if got := run(t, source); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}
