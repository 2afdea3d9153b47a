package httptool

import (
	"mime"
	"net/http"
	"strings"

	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/effect/tool"
)

// lacksPromisedJSON reports whether a success that is labelled as JSON holds only a part
// of it, or none. HTTP can't always tell: a body with no length ends when its connection
// does, and a proxy may give a length to the part that it received.
func (r Request) lacksPromisedJSON(response *http.Response, output *capture.Output, decoded tool.Result) bool {
	if response.StatusCode/100 != 2 || !isJSON(response.Header.Get("Content-Type")) {
		return false
	}
	if !output.Blank() {
		_, isText := decoded.Value.(string)
		return (isText || decoded.Unfit != "") && output.BrokenJSON()
	}
	if r.Method == http.MethodHead || response.StatusCode == http.StatusNoContent || response.StatusCode == http.StatusResetContent {
		return false
	}
	// Many servers label every response as JSON, even an empty answer to a write.
	endIsMarked := response.ContentLength >= 0 || len(response.TransferEncoding) > 0 || response.Uncompressed
	return r.IsRead || !endIsMarked
}

func isJSON(contentType string) bool {
	mediaType, _, _ := mime.ParseMediaType(contentType) // A bad parameter does not hide the type.
	return strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
}
