package zone

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

// Stored evidence was derived from this data. See the package comment before you change it.
func TestTheDataIsPinned(t *testing.T) {
	const want = "8f55634d05f8bca1f7bc7c69c5933428c69357e0bdf565e5ba224e3f88ff12e8"
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, unpacked); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%x", sum.Sum(nil)); got != want {
		t.Errorf("the data's SHA-256 is %s, want %s", got, want)
	}
}

func TestEveryZoneLoads(t *testing.T) {
	if len(zones()) < 500 {
		t.Fatalf("there are only %d zones", len(zones()))
	}
	for name := range zones() {
		if _, err := Load(name); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOffsets(t *testing.T) {
	summer := time.Date(2090, 7, 1, 0, 0, 0, 0, time.UTC)
	for name, want := range map[string]string{"": "+00:00", "Europe/Paris": "+02:00", "Asia/Kathmandu": "+05:45", "US/Pacific": "-07:00"} {
		location, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		if got := summer.In(location).Format("-07:00"); got != want {
			t.Errorf("%s is at %s, want %s", name, got, want)
		}
	}
}

func TestNamesThatOnlyAHostKnows(t *testing.T) {
	for _, name := range strings.Fields("Local localtime posixrules posix/Europe/Paris europe/paris Europe ../UTC") {
		if _, err := Load(name); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
