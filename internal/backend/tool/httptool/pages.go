package httptool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/backend/tool/adapter"
	"github.com/pawl/pawl/internal/backend/tool/capture"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/tool"
	"github.com/pawl/pawl/internal/lang/expr"
)

// list gives the items of all pages as one list, or else none of them.
func (b backend) list(ctx context.Context, c adapter.Call, r Request) tool.Result {
	pages, all, size := c.Tool.HTTP.Pages, []any{}, 0
	asked := map[string]bool{}
	for number := 1; ; number++ {
		asked[r.identity()] = true
		page := b.page(ctx, c, r, number)
		if page.End != tool.Answered || page.Status/100 != 2 || page.Unfit != "" {
			return onPage(number, page.Result)
		}
		items, err := itemsOf(pages.Items, page)
		var next *Request
		if err == nil {
			next, err = b.nextRequest(c, r, page)
		}
		switch {
		case err != nil, next == nil:
		case asked[next.identity()]:
			err = errors.New("it leads back to a page that has been read")
		case number == pages.Max:
			err = fmt.Errorf("the list goes on past its limit of %d pages; raise `max`, or ask for less", pages.Max)
		}
		if err != nil {
			return onPage(number, tool.Result{End: tool.Answered, Status: page.Status, IsError: true, Value: page.Value, Error: capture.Message(err)})
		}
		all, size = append(all, items...), size+len(value.Canonical(items))
		if size > c.Tool.MaxOutputBytes {
			return tool.Result{End: tool.Answered, Status: page.Status, Unfit: capture.TooLarge(c.Tool.MaxOutputBytes)}
		} else if next == nil {
			return tool.Result{End: tool.Answered, Status: page.Status, Value: all}
		}
		r = *next
	}
}

func (r Request) identity() string { return r.URL + "\n" + string(r.Body) }

// page gets one page. After the first it waits out a 429 itself, while the call has time: a
// list that began again each time might never get to its end.
func (b backend) page(ctx context.Context, c adapter.Call, r Request, number int) response {
	for {
		page := b.send(ctx, c, r)
		wait := page.Throttle()
		if deadline, bounded := ctx.Deadline(); number == 1 || wait == 0 || !bounded || time.Until(deadline) <= wait {
			return page
		}
		if c.Throttled != nil {
			c.Throttled(wait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return response{Result: capture.Interrupted(ctx, ctx.Err())}
		}
	}
}

// onPage says in a failure which page it was. No caller is given the text of a part of the list.
func onPage(number int, r tool.Result) tool.Result {
	r.Raw = nil
	for _, problem := range []*string{&r.Error, &r.Unfit} {
		if *problem != "" {
			*problem = fmt.Sprintf("page %d: %s", number, *problem)
		}
	}
	return r
}

func (page response) vars(string) any { return page.Value }

func itemsOf(find *expr.Template, page response) (_ []any, err error) {
	found := page.Value
	if find != nil {
		if found, err = find.Eval(page.vars); err != nil {
			return nil, fmt.Errorf("items: %w", err)
		}
	}
	items, isList := found.([]any)
	if !isList {
		return nil, fmt.Errorf("items: expected a list, and got a value of type %s", value.TypeName(found))
	}
	return items, nil
}

// nextRequest gives nil after the last page.
func (b backend) nextRequest(c adapter.Call, r Request, page response) (*Request, error) {
	switch pages := c.Tool.HTTP.Pages; {
	case pages.Cursor != nil:
		cursor, err := lead("cursor", pages.Cursor, page)
		if cursor == nil {
			return nil, err
		}
		args := map[string]any{}
		maps.Copy(args, c.Args)
		args[pages.Param] = cursor
		next, err := b.request(c, args)
		return &next, err
	case pages.Next != nil:
		link, err := lead("next", pages.Next, page)
		if link == nil {
			return nil, err
		}
		return r.following(value.Text(link))
	}
	link, err := nextLink(page.header.Values("Link"))
	if link == "" {
		return nil, err
	}
	return r.following(link)
}

// lead evaluates what leads to the next page, and gives nil if that says that there is none.
func lead(key string, find *expr.Template, page response) (any, error) {
	found, err := find.Eval(page.vars)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	switch found.(type) {
	case bool, []any, map[string]any:
		return nil, fmt.Errorf("%s: expected text, a number or null, and got a value of type %s", key, value.TypeName(found))
	}
	if found == "" {
		return nil, nil
	}
	return found, nil
}

// following gives the same request for a link, which must not take its credentials to another origin.
func (r Request) following(link string) (*Request, error) {
	from, err := url.Parse(r.URL)
	if err != nil {
		return nil, err
	}
	to, err := from.Parse(link)
	if err != nil || to.User != nil {
		return nil, errors.New("the link to the next page is not a URL, or names a user")
	} else if origin(to) != origin(from) {
		return nil, fmt.Errorf("the next page is at %s, and the tool's requests go only to %s", origin(to), origin(from))
	}
	to.Fragment = ""
	r.URL = to.String()
	return &r, nil
}

func origin(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}
