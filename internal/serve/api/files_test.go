package api_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/data/file"
	"github.com/pawl/pawl/internal/runner"
	"github.com/pawl/pawl/internal/testing/must"
)

const scan = "%PDF-1.7\n\x00\xff a scan"

func TestAnUploadServesItsUploaderAlone(t *testing.T) {
	w := serve(t, 0)
	app, other, root := w.token("app", "starter"), w.token("other", "starter"), w.token("root", "admin")
	reference := w.expect(201, app, "POST /files", scan, "Content-Type", "text/html")
	w.has(reference, `"media_type":"application/pdf"`)
	digest := w.object(reference)["digest"].(string)
	start := func(id, reference string) string {
		return `{"machine": "idle", "id": "` + id + `", "subject": "kim", "input": {"scan": ` + reference + `}}`
	}

	// The answer does not tell another's file from one that nobody has.
	unknown := strings.Repeat("0", len(digest))
	refusal := w.expect(422, other, "POST /runs", start("r2", reference))
	if never := w.expect(422, other, "POST /runs", start("r2", strings.Replace(reference, digest, unknown, 1))); strings.Replace(never, unknown, digest, 1) != refusal {
		t.Errorf("%s differs from %s", refusal, never)
	}
	w.expect(422, app, "POST /runs", start("r1", strings.Replace(reference, "application/pdf", "image/png", 1)))
	w.expect(201, app, "POST /runs", start("r1", reference))
	w.expect(201, other, "POST /runs", `{"machine": "idle", "id": "r2", "input": {"note": `+reference+`}}`)
	w.expect(404, other, "GET /runs/r2/files/"+digest, "")
	w.expect(403, other, "GET /runs/r1/files/"+digest, "")

	w.Runner.Now = func() time.Time { return time.Now().Add(runner.UploadLifetime) }
	must.NoError(t, w.Runner.SweepFiles(t.Context()))
	w.has(w.expect(422, app, "POST /runs", start("r3", reference)), "upload the file")
	w.expect(200, app, "POST /runs", start("r1", reference))
	if got := w.expect(200, app, "GET /runs/r1/files/"+digest, ""); got != scan {
		t.Errorf("the run's file is %q", got)
	}
	w.expect(200, root, "POST /erase", `{"subject": "kim"}`)
	w.expect(410, app, "GET /runs/r1/files/"+digest, "")
}

func TestUploadsAreImagesAndPDFsUpToTheLimit(t *testing.T) {
	w := serve(t, 0)
	app := w.token("app", "starter")
	largest := scan + strings.Repeat("x", file.MaxBytes-len(scan))
	w.has(w.expect(201, app, "POST /files", largest), `"size":33554432`)
	w.has(w.expect(413, app, "POST /files", largest+"x"), "32 MiB")
	w.has(w.expect(422, app, "POST /files", "<svg onload=alert(1)>"), "must be a PDF")
	w.has(w.expect(422, app, "POST /files", ""), "empty")
}
