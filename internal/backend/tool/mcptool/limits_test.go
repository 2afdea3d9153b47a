package mcptool_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend/tool/mcptool/mcptest"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/testing/testenv"
)

// list reads a catalogue with one tool on each page. Descriptions fill it up to a size.
func list(t *testing.T, pages, size int) (map[string]tool.Listing, error) {
	const form = `{"tools":[{"name":"t%d","description":"%s","inputSchema":{"type":"object"}}],"nextCursor":%q}`
	var results []string
	for i := range pages {
		next := ""
		if i+1 < pages {
			next = strconv.Itoa(i + 1)
		}
		result := fmt.Sprintf(form, i, strings.Repeat("x", max(size/(pages-i)-len(fmt.Sprintf(form, i, "", next)), 0)), next)
		results, size = append(results, result), size-len(result)
	}
	others := mcptest.Server{Dir: t.TempDir()}.Handler()
	return open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ Cursor string }
		}
		if json.Unmarshal([]byte(peek(r)), &request) != nil || request.Method != "tools/list" {
			others.ServeHTTP(w, r)
			return
		}
		page, _ := strconv.Atoi(request.Params.Cursor)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, results[page])
	})).Tools(t.Context())
}

func TestTheMostPages(t *testing.T) {
	testenv.Slow(t)
	if tools, err := list(t, 1000, 0); err != nil || len(tools) != 1000 {
		t.Errorf("1000 pages gave %d tools, and %v", len(tools), err)
	}
	if tools, err := list(t, 1001, 0); err == nil || !strings.Contains(err.Error(), "limit of 1000 pages") || tools != nil {
		t.Errorf("1001 pages gave %d tools, and %v", len(tools), err)
	}
}

func TestTheLargestCatalogue(t *testing.T) {
	testenv.Slow(t)
	if tools, err := list(t, 16, 16<<20); err != nil || len(tools) != 16 {
		t.Errorf("16 MiB gave %d tools, and %v", len(tools), err)
	}
	if tools, err := list(t, 16, 16<<20+1); err == nil || !strings.Contains(err.Error(), "limit of 16777216 bytes") || tools != nil {
		t.Errorf("a byte more gave %d tools, and %v", len(tools), err)
	}
}
