package web

import (
	"cmp"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/runner/token"
	"github.com/pawl/pawl/internal/serve/api"
	"github.com/pawl/pawl/internal/testing/must"
	"github.com/pawl/pawl/internal/testing/testenv"
)

func TestTheRequestsInDocsWorkWhenCopied(t *testing.T) {
	testenv.Program(t, "curl")
	f := newFixture(t)
	routes, mux := api.New(f.Service, "test", 0), http.NewServeMux()
	mux.Handle("/api/", routes)
	server := httptest.NewServer(mux)
	defer server.Close()
	folder, scan := t.TempDir(), file.Of("%PDF-1.7\n%%EOF\n", file.PDF)
	f.write(filepath.Join(folder, "invoice.pdf"), []byte(scan.Content()))
	env := []string{"PATH=" + os.Getenv("PATH"), "PAWL_URL=" + server.URL, "MACHINE=pay", "RUN=first-run", `INPUT={"cents": 500}`, "SIGNAL=go", "TOOL=pay", "FILE=none", "TRIGGER=none", "SIGNATURE_HEADER=A: b"}
	for name, role := range map[string]string{"PAWL": token.Starter, "APPROVER": token.Approver, "ADMIN": token.Admin} {
		env = append(env, name+"_TOKEN="+must.Value(f.Tokens.Create(t.Context(), name, []string{role})))
	}
	// These need what the run lacks by then, and are refused for that alone.
	refused := map[string]string{
		"get-machine-health": "404", "deliver": "404", "download": "404", "reject": "409", "resolve": "409", "signal": "409", "cancel": "409",
		"hold": "409", "report": "409", "add-once-keys": "422",
	}
	found := regexp.MustCompile(`(?s)<article class="panel" id="([\w-]+)">.*?<pre class="example">(.*?)</pre>`).FindAllStringSubmatch(f.send("", "/docs", nil).html, -1)
	for _, example := range found {
		name, command := example[1], strings.Replace(html.UnescapeString(example[2]), "curl ", "curl -m 1 -o answer -w '%{http_code}' ", 1)
		sh := exec.CommandContext(t.Context(), "sh", "-c", command)
		sh.Dir, sh.Env = folder, env
		status, _ := sh.Output() // A stream is cut short.
		if !strings.HasPrefix(string(status), cmp.Or(refused[name], "20")) {
			t.Errorf("%s gives %s: %s", name, status, must.Value(os.ReadFile(filepath.Join(folder, "answer"))))
		} else if name == "start" {
			f.Await("first-run", core.Waiting)
		} else if name == "approve" {
			f.Await("first-run", core.Succeeded)
		}
	}
	if len(found) != len(api.InOrder(routes.Spec())) {
		t.Errorf("the page has %d examples", len(found))
	}
}
