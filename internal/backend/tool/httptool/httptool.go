// Package httptool performs a call by sending one HTTP request, once. Only a read may make
// more: for its further pages, or with a new token.
package httptool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/schema"
)

const maxHeaderBytes = 1 << 20

// Request is one HTTP request.
type Request struct {
	Method, URL string
	Header      http.Header
	// Body is JSON, unless Header gives another Content-Type.
	Body []byte
	// MaxOutput is the most bytes of the response's body that are kept; 0 is the
	// most that a value can have.
	MaxOutput int
	// Result is the schema of a success, which says where that has files.
	Result *schema.Schema
	// IsRead says that the request is made only for its answer.
	IsRead bool
}

// Transport gives each request a new HTTP/1.1 connection. net/http silently sends
// a request again when a reused connection or an HTTP/2 stream fails; and a write
// sent on an idle connection that the server has just closed would be in doubt.
var Transport = func() *http.Transport {
	t := &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxHeaderBytes,
		Protocols:              new(http.Protocols),
	}
	t.Protocols.SetHTTP1(true)
	return t
}()

// Do sends r and reads the response. A redirect is a response like any other. The
// result is Refused only if there was never a connection to write the request to.
func Do(ctx context.Context, r Request) tool.Result { return exchange(ctx, r).Result }

// response is the result of one request, with the headers of its answer.
type response struct {
	tool.Result
	header http.Header
}

func exchange(ctx context.Context, r Request) response {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	request, err := r.build(httptrace.WithClientTrace(ctx, trace))
	if err != nil {
		return response{Result: capture.Refused(err)}
	}
	answer, err := Transport.RoundTrip(request)
	switch {
	case err == nil:
		return response{r.read(ctx, answer), answer.Header}
	case connected.Load():
		return response{Result: capture.Interrupted(ctx, withoutQuery(err, request.URL))}
	}
	return response{Result: capture.Refused(fmt.Errorf("nothing was sent to %s: %w", request.URL.Host, withoutQuery(err, request.URL)))}
}

func (r Request) build(ctx context.Context) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("the URL is not valid: %w", quoting.Err)
	}
	if err != nil {
		return nil, err
	}
	for name, values := range r.Header {
		for _, v := range values {
			request.Header.Add(name, v)
		}
	}
	if len(r.Body) > 0 && request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", "application/json")
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	if user := request.URL.User; user != nil && request.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	return request, ctx.Err()
}

// withoutQuery takes the query out of an error, which quotes it when a server
// that doesn't speak HTTP echoes the request.
func withoutQuery(err error, u *url.URL) error {
	if u.RawQuery == "" {
		return err
	}
	quoted := strconv.Quote("?" + u.RawQuery)
	return errors.New(strings.ReplaceAll(err.Error(), quoted[1:len(quoted)-1], "?…"))
}

func (r Request) read(ctx context.Context, response *http.Response) tool.Result {
	output := capture.NewOutput(r.MaxOutput)
	if response.StatusCode/100 == 2 {
		output.For(r.Result)
	}
	defer response.Body.Close()
	// After a 101 the body is the bare connection, which ignores ctx.
	defer context.AfterFunc(ctx, func() { _ = response.Body.Close() })()
	body := inUTF8(response)
	if response.Request.Method == http.MethodGet {
		// Any other is read to its end: a server may give up work when its client leaves.
		body = io.LimitReader(body, int64(output.MaxBytes())+1)
	}
	var tail capture.Tail
	result := tool.Result{End: tool.Answered}
	if _, err := io.Copy(io.MultiWriter(output, &tail), body); err != nil {
		result = capture.Interrupted(ctx, fmt.Errorf("the response was cut off: %w", withoutQuery(err, response.Request.URL)))
	} else {
		output.AwaitRoom(ctx)
		result.Value, result.Unfit = output.Decode()
		result.Raw = output.Raw()
		if r.lacksPromisedJSON(response, output, result) {
			result = tool.Result{End: tool.Broken, Error: "the response says that it is JSON, and breaks off"}
		}
	}
	result.Status = response.StatusCode
	result.RetryAfterMS = retryAfter(response.Header).Milliseconds()
	if result.End == tool.Answered && result.Status/100 != 2 {
		result.Error = strings.TrimSpace(fmt.Sprintf("the server answered %d %s", result.Status, http.StatusText(result.Status)))
		result.Log, result.Raw = tail.String(), nil
	}
	return result
}
