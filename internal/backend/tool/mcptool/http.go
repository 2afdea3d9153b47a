package mcptool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/pawl/pawl/internal/backend/tool/httptool"
)

const (
	// notificationTimeout bounds a request that awaits no answer, such as a cancellation.
	notificationTimeout = 10 * time.Second
)

// endpoint is a server at a URL. It is the HTTP transport that the SDK's own uses. A
// wrapper around the SDK's would lose the header that gives the protocol's version.
type endpoint struct {
	wire   *wire
	url    *url.URL
	header http.Header
	// ctx ends the requests that belong to no exchange.
	ctx    context.Context
	cancel context.CancelFunc
}

func newEndpoint(server Server, w *wire) (*endpoint, error) {
	u, err := url.Parse(server.URL)
	if err != nil {
		return nil, fmt.Errorf("the URL is not valid: %w", errors.Unwrap(err))
	}
	ctx, cancel := context.WithCancel(context.Background())
	return &endpoint{wire: w, url: u, header: server.Header, ctx: ctx, cancel: cancel}, nil
}

func (e *endpoint) Connect(ctx context.Context) (mcp.Connection, error) {
	connection, err := (&mcp.StreamableClientTransport{
		Endpoint: e.url.String(),
		HTTPClient: &http.Client{
			Transport:     e,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		// Its failure would end every call, so [endpoint.listen] opens that stream instead.
		DisableStandaloneSSE: true,
		MaxEventSize:         2 * maxMessageBytes,
	}).Connect(ctx)
	e.wire.answerOn(connection)
	return connection, err
}

func (e *endpoint) neverArrived(*exchange) bool { return false }

// stop always leaves the server a moment to hear that the session has ended.
func (e *endpoint) stop(time.Duration) { time.AfterFunc(closeGrace, e.cancel) }

func (e *endpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	request = e.withHeader(request)
	x := exchangeIn(request.Context())
	// A GET resumes an answer's stream where it broke off. It repeats no call.
	resuming := x != nil && request.Method == http.MethodGet
	if !resuming && !e.wire.expect(x, messageIn(request)) {
		return e.notify(request)
	}
	response, err := e.ask(x, request)
	if err != nil {
		err = e.withoutQuery(err)
		x.fail(err)
	}
	return response, err
}

// withHeader adds the server's headers, except over those of the protocol.
func (e *endpoint) withHeader(original *http.Request) *http.Request {
	request := original.Clone(original.Context())
	request.Header.Del("Authorization")
	for name, values := range e.header {
		if request.Header.Get(name) == "" {
			request.Header[http.CanonicalHeaderKey(name)] = values
		}
	}
	if fromURL := original.Header.Get("Authorization"); fromURL != "" && request.Header.Get("Authorization") == "" {
		request.Header.Set("Authorization", fromURL)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	return request
}

func messageIn(request *http.Request) jsonrpc.Message {
	if request.GetBody == nil {
		return nil
	}
	body, _ := request.GetBody() // It is in memory, and the SDK has just encoded it.
	data, _ := io.ReadAll(body)
	m, _ := jsonrpc.DecodeMessage(data)
	return m
}

func (e *endpoint) notify(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), notificationTimeout)
	defer cancel()
	defer context.AfterFunc(e.ctx, cancel)()
	response, err := httptool.Transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, e.withoutQuery(err)
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		// As a response, it would make the SDK end every call on the connection.
		return nil, statusError(response.StatusCode)
	}
	response.Body = http.NoBody
	return response, nil
}

func (e *endpoint) ask(x *exchange, request *http.Request) (*http.Response, error) {
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { x.sent.Store(true) }}
	response, err := httptool.Transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	switch {
	case err != nil && !x.sent.Load():
		return nil, fmt.Errorf("can't reach %s: %w", e.url.Host, err)
	case err != nil:
		return nil, fmt.Errorf("the connection to %s was lost: %w", e.url.Host, err)
	}
	body, succeeded := response.Body, response.StatusCode/100 == 2
	if succeeded && isEventStream(response) {
		response.Body = newEvents(body, e.wire)
		return response, nil
	}
	defer body.Close()
	// After a 101 the body is the bare connection, which ignores the context.
	defer context.AfterFunc(request.Context(), func() { _ = body.Close() })()
	var f MessageBuffer
	_, err = io.Copy(&f, body)
	answer := e.wire.receive(f.message())
	if !succeeded && request.Method == http.MethodPost {
		x.status.Store(int64(response.StatusCode))
	}
	switch {
	case !succeeded:
		return nil, explained(statusError(response.StatusCode), string(f.data))
	case x.reply.Load() == nil && err != nil:
		return nil, fmt.Errorf("the response was cut off: %w", err)
	case x.reply.Load() == nil || answer == nil:
		return nil, explained(errors.New("the response is not an MCP answer to the request"), string(f.data))
	}
	data, err := jsonrpc.EncodeMessage(answer)
	if err != nil {
		return nil, err
	}
	response.Header.Set("Content-Type", "application/json")
	response.Body = io.NopCloser(bytes.NewReader(data))
	return response, nil
}

func isEventStream(response *http.Response) bool {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return kind == "text/event-stream"
}

func statusError(status int) error {
	return errors.New(strings.TrimSpace(fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))))
}

// withoutQuery takes the query out of an error, which quotes it when a server
// that doesn't speak HTTP echoes the request.
func (e *endpoint) withoutQuery(err error) error {
	quoted := strconv.Quote("?" + e.url.RawQuery)
	query := quoted[1 : len(quoted)-1]
	if e.url.RawQuery == "" || !strings.Contains(err.Error(), query) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), query, "?…"))
}
