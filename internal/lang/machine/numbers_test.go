package machine

import (
	"testing"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/testing/must"
)

// A run divides as its file did, although a definition does not keep how a number was written.
func TestALetWithAPointStaysADecimal(t *testing.T) {
	const source = `{"pawl": 1, "name": "m", "let": {"total": 100.00, "pages": 100, "wei": 100000000000000000000}, "start": "done",
		"states": {"done": {"end": "success", "result": "[99 / total, 99 / pages, wei + 1]"}}}`
	for _, file := range []string{"m.json", "m.yaml"} {
		loaded := must.Value(Load(file, []byte(source), nil))
		for _, m := range []*Machine{loaded, must.Value(Pinned(loaded.Definition))} {
			expect(t, value.Text(must.Value(m.Start.Result.Eval(nil))), "[0.99,0,100000000000000000001]")
			expect(t, m.Hash, loaded.Hash)
		}
	}
}
