package mcptool

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/schema"
)

const (
	maxPages        = 1000
	maxCatalogBytes = value.MaxBytes
	// maxCatalogReads bounds how often a catalog that changes while it is read is read again.
	maxCatalogReads = 3
)

// toolCatalog is the list of tools that a session last read from its server. That may be
// before every call, so each listing's Details are its whole entry, for [detailsOf] to read.
type toolCatalog struct {
	lock  chan struct{} // It guards the fields below, and a wait for it can be cancelled.
	tools map[string]tool.Listing
	// asOf is the wire's count of changes when the list began to be read.
	asOf int64
}

// announcesChanges reports whether a change of tools is sure to be announced. Over HTTP,
// and in later versions, that takes a stream of its own, which may be down.
func (s *session) announcesChanges() bool {
	hello := s.sdk.InitializeResult()
	return s.server.isProgram() && hello.ProtocolVersion <= handshakeVersion &&
		hello.Capabilities != nil && hello.Capabilities.Tools != nil && hello.Capabilities.Tools.ListChanged
}

// tools returns the catalog as it is now, which the caller must not change. Callers that
// wait together share one request. Over HTTP, it also shows that the session still exists.
func (s *session) tools(ctx context.Context) (map[string]tool.Listing, error) {
	c, changes, notifies := &s.catalog, &s.wire.changes, s.announcesChanges()
	var wanted int64
	if !notifies {
		wanted = changes.Add(1)
	}
	select {
	case c.lock <- struct{}{}:
		defer func() { <-c.lock }()
	case <-ctx.Done():
		return nil, listingError(ctx, ctx.Err())
	}
	for range maxCatalogReads {
		now := changes.Load()
		if notifies {
			wanted = now
		}
		if c.tools != nil && c.asOf >= wanted {
			break
		}
		tools, err := s.readPages(ctx)
		if err != nil {
			return nil, listingError(ctx, err)
		}
		c.tools, c.asOf = tools, now
	}
	return c.tools, nil
}

func listingError(ctx context.Context, err error) error {
	return fmt.Errorf("can't list the MCP server's tools: %w", describeContextError(ctx, err))
}

func (s *session) readPages(ctx context.Context) (map[string]tool.Listing, error) {
	tools := map[string]tool.Listing{}
	cursor, size := "", 0
	for number := range maxPages {
		page, err := s.readPage(ctx, pagePosition{number, cursor})
		if err != nil {
			return nil, err
		}
		size += len(page)
		if size > maxCatalogBytes {
			return nil, fmt.Errorf("the list is larger than the limit of %d bytes", maxCatalogBytes)
		}
		cursor, err = addPage(tools, page, s.sdk.InitializeResult().Instructions)
		if err != nil || cursor == "" {
			return tools, err
		}
	}
	return nil, fmt.Errorf("the list has more than the limit of %d pages", maxPages)
}

func (s *session) readPage(ctx context.Context, at pagePosition) (jsontext.Value, error) {
	x, err := s.ask(context.WithValue(ctx, pagePositionKey{}, at), func(ctx context.Context) error {
		_, err := s.sdk.ListTools(ctx, &mcp.ListToolsParams{})
		return err
	})
	reply := x.reply.Load()
	if x.status.Load() != 0 || reply == nil && ctx.Err() == nil {
		// Servers differ in how they say that a session is gone.
		s.unusable.Store(true)
	}
	switch {
	case reply == nil:
		return nil, err
	case reply.Error != nil:
		return nil, explained(reply.Error, reply.Error.Message)
	case reply.unfit != "":
		return nil, errors.New(reply.unfit)
	}
	return reply.Result, nil
}

// pagePosition is where a page lies in the list.
type pagePosition struct {
	number int
	cursor string
}

type pagePositionKey struct{}

// bypassCache has the SDK fetch every page, and still remember it, as it must to
// copy arguments into the headers that a tool asks for. The SDK looks in its
// cache under the cursor before this runs, and stores under the cursor after.
func bypassCache(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if params, ok := request.GetParams().(*mcp.ListToolsParams); ok {
			at, _ := ctx.Value(pagePositionKey{}).(pagePosition)
			params.Cursor = at.cursor
			defer func() { params.Cursor = strconv.Itoa(at.number) }()
		}
		return next(ctx, method, request)
	}
}

func addPage(tools map[string]tool.Listing, data jsontext.Value, instructions string) (cursor string, err error) {
	var page struct {
		Tools      jsontext.Value `json:"tools"`
		NextCursor string         `json:"nextCursor"`
	}
	if json.Unmarshal(data, &page, lenient) != nil || !isList(page.Tools) {
		return "", errors.New("the answer is not a list of tools")
	}
	for element := range elements(page.Tools) {
		var entry struct {
			Name        string         `json:"name"`
			Description string         `json:"description"`
			InputSchema jsontext.Value `json:"inputSchema"`
			Annotations jsontext.Value `json:"annotations"`
		}
		// One malformed tool doesn't put the others out of reach.
		if json.Unmarshal(element, &entry, lenient) != nil || entry.Name == "" {
			continue
		}
		listing := tool.Listing{Description: entry.Description, Args: `{"type":"object"}`, Details: string(element), Instructions: instructions}
		listing.SaysReadOnly = gjson.GetBytes(entry.Annotations, "readOnlyHint").Type == gjson.True
		if isPresent(entry.InputSchema) {
			listing.Args = string(value.Mend(entry.InputSchema))
		}
		if earlier, ok := tools[entry.Name]; ok && !sameJSON(earlier.Args, listing.Args) {
			return "", fmt.Errorf("%q is listed twice, with different schemas", entry.Name)
		}
		tools[entry.Name] = listing
	}
	return page.NextCursor, nil
}

// detailsOf gives [tool.Listing.Details]. It leaves out what would make a strict client refuse the list.
func detailsOf(entry string) string {
	var members []string
	listed := gjson.ParseBytes(value.Mend([]byte(entry)))
	for _, title := range []gjson.Result{listed.Get("title"), listed.Get("annotations.title")} {
		if title.Type == gjson.String && members == nil {
			members = append(members, `"title":`+title.Raw)
		}
	}
	if output := listed.Get("outputSchema"); output.Get("type").Str == "object" {
		members = append(members, `"outputSchema":`+schema.ForStrictClients(schema.Mend(output.Raw)))
	}
	if icons := listed.Get("icons"); icons.IsArray() {
		members = append(members, `"icons":`+icons.Raw)
	}
	if meta := listed.Get("_meta"); meta.IsObject() {
		members = append(members, `"_meta":`+meta.Raw)
	}
	if members == nil {
		return ""
	}
	return "{" + strings.Join(members, ",") + "}"
}

func checkPin(tools map[string]tool.Listing, call Call) error {
	listing, ok := tools[call.Tool]
	if !ok {
		return fmt.Errorf("the MCP server no longer lists the tool %q", call.Tool)
	}
	if !sameJSON(listing.Args, call.Pinned) {
		return fmt.Errorf("the schema of the MCP tool %q has changed since this run pinned it; a new run will use the new one", call.Tool)
	}
	return nil
}

func sameJSON(a, b string) bool {
	if a == b {
		return true
	}
	x, errX := value.Parse([]byte(a))
	y, errY := value.Parse([]byte(b))
	return errX == nil && errY == nil && value.Equal(x, y)
}
