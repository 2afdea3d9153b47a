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
)

const (
	maxPages          = 1000
	maxCatalogueBytes = value.MaxBytes
	// maxReadings bounds how often a catalogue that changes while it is read is read again.
	maxReadings = 3
)

// catalogue is a session's latest reading of the server's tools.
type catalogue struct {
	turn  chan struct{} // held to use the fields below
	tools map[string]tool.Listing
	asOf  int64 // the wire's count of changes when the reading began
}

// notifies reports whether a change of tools is sure to be announced. Over HTTP,
// and in later versions, that takes a stream of its own, which may be down.
func (s *session) notifies() bool {
	hello := s.sdk.InitializeResult()
	return s.server.isProgram() && hello.ProtocolVersion <= handshakeVersion &&
		hello.Capabilities != nil && hello.Capabilities.Tools != nil && hello.Capabilities.Tools.ListChanged
}

// tools returns the catalogue as it is now, not to be changed. Callers that wait
// together share a reading. Over HTTP, it also shows that the session still exists.
func (s *session) tools(ctx context.Context) (map[string]tool.Listing, error) {
	c, changes, notifies := &s.catalogue, &s.wire.changes, s.notifies()
	var wanted int64
	if !notifies {
		wanted = changes.Add(1)
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, listingError(ctx, ctx.Err())
	}
	for range maxReadings {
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
	return fmt.Errorf("can't list the MCP server's tools: %w", inWords(ctx, err))
}

func (s *session) readPages(ctx context.Context) (map[string]tool.Listing, error) {
	tools := map[string]tool.Listing{}
	cursor, size := "", 0
	for number := range maxPages {
		page, err := s.readPage(ctx, place{number, cursor})
		if err != nil {
			return nil, err
		}
		if size += len(page); size > maxCatalogueBytes {
			return nil, fmt.Errorf("the list is larger than the limit of %d bytes", maxCatalogueBytes)
		}
		if cursor, err = addPage(tools, page); err != nil || cursor == "" {
			return tools, err
		}
	}
	return nil, fmt.Errorf("the list has more than the limit of %d pages", maxPages)
}

func (s *session) readPage(ctx context.Context, at place) (jsontext.Value, error) {
	x, err := s.ask(context.WithValue(ctx, placeKey{}, at), func(ctx context.Context) error {
		_, err := s.sdk.ListTools(ctx, &mcp.ListToolsParams{})
		return err
	})
	reply := x.reply.Load()
	if x.status.Load() != 0 || reply == nil && ctx.Err() == nil {
		// Servers differ in how they say that a session is gone.
		s.spoiled.Store(true)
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

// place is where a page lies in the list.
type place struct {
	number int
	cursor string
}

type placeKey struct{}

// pastTheCache has the SDK fetch every page, and still remember it, as it must to
// copy arguments into the headers that a tool asks for. The SDK looks in its
// cache under the cursor before this runs, and stores under the cursor after.
func pastTheCache(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if params, ok := request.GetParams().(*mcp.ListToolsParams); ok {
			at, _ := ctx.Value(placeKey{}).(place)
			params.Cursor = at.cursor
			defer func() { params.Cursor = strconv.Itoa(at.number) }()
		}
		return next(ctx, method, request)
	}
}

func addPage(tools map[string]tool.Listing, data jsontext.Value) (cursor string, err error) {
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
		listing := tool.Listing{Description: entry.Description, Args: `{"type":"object"}`}
		listing.SaysReadOnly = gjson.GetBytes(entry.Annotations, "readOnlyHint").Type == gjson.True
		if isPresent(entry.InputSchema) {
			listing.Args = strings.ToValidUTF8(string(compact(entry.InputSchema)), "\uFFFD")
		}
		if earlier, ok := tools[entry.Name]; ok && !sameJSON(earlier.Args, listing.Args) {
			return "", fmt.Errorf("%q is listed twice, with different schemas", entry.Name)
		}
		tools[entry.Name] = listing
	}
	return page.NextCursor, nil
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
