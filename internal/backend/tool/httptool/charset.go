package httptool

import (
	"io"
	"mime"
	"net/http"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// inUTF8 gives a response's body in UTF-8, if it declares another charset that browsers know.
// As in a browser, a byte order mark overrides that.
func inUTF8(response *http.Response) io.Reader {
	_, params, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	declared, err := htmlindex.Get(params["charset"])
	if err != nil || declared == unicode.UTF8 {
		return response.Body
	}
	return transform.NewReader(response.Body, unicode.BOMOverride(declared.NewDecoder()))
}
