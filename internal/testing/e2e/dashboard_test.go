package e2e

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testing/must"
)

func TestTheDemoServesAFilledDashboard(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it is stopped by a signal")
	}
	p, scratch := newProject(t), t.TempDir()
	p.env = append(p.env, "TMPDIR="+scratch, "PATH=", "PAWL_STORE=mine.db", "PAWL_INDEX=absent.db")
	s := p.listen("demo", "--serve")
	s.client.Jar, _ = cookiejar.New(nil)
	read := func(answer *http.Response, err error) string {
		t.Helper()
		must.NoError(t, err)
		defer answer.Body.Close()
		page, err := io.ReadAll(answer.Body)
		if must.NoError(t, err); answer.StatusCode != http.StatusOK {
			t.Fatalf("%s gave %d: %s", answer.Request.URL, answer.StatusCode, page)
		}
		return string(page)
	}

	forms := regexp.MustCompile(`id="approve-([^"]+)"[^>]* formaction="(/runs/[^"]+)/approve"`).FindAllStringSubmatch(read(s.client.Get(s.SignIn)), -1)
	if len(forms) != 3 {
		t.Fatalf("the link's person can approve %d calls", len(forms))
	}
	for _, form := range forms {
		read(s.client.PostForm(s.URL+form[2]+"/approve", url.Values{"id": {form[1]}}))
		if !must.Poll(func() bool {
			return strings.Contains(read(s.client.Get(s.URL+form[2])), `id="status"><span class="pill succeeded"`)
		}) {
			t.Errorf("%s did not succeed once it was approved", form[2])
		}
	}
	for path, wants := range map[string][]string{
		"/machines/refund-example": {`<circle class="over"`, "controls held", "scripted model"},
		"/evaluations":             {"research/cases.yaml", "8 of 8 passed"},
		"/runs?machine=team":       {"team-2", "succeeded"},
	} {
		for _, want := range wants {
			if !strings.Contains(read(s.client.Get(s.URL+path)), want) {
				t.Errorf("%s lacks %q", path, want)
			}
		}
	}

	must.NoError(t, s.Process.Signal(os.Interrupt))
	s.exits(0)
	for _, dir := range []string{scratch, p.dir} {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("it left %v in %s (%v)", left, dir, err)
		}
	}
}
