package web

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/analysis/graph"
	"github.com/pawl/pawl/internal/core"
	"github.com/pawl/pawl/internal/data/text"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/serve/service"
)

//go:embed templates static
var files embed.FS

// pages are parsed when first needed, so that other commands don't pay for them.
var pages = sync.OnceValue(func() map[string]*template.Template {
	base := template.Must(template.New("").Funcs(template.FuncMap{
		"text": visible, "exact": exact, "brief": brief, "when": when, "asset": asset, "sentence": sentence,
		"runPath": func(id any) string { return runPath(fmt.Sprint(id)) }, "escape": url.PathEscape, "join": strings.Join,
		"count": text.Count[int], "count64": text.Count[int64], "path": text.Path, "figure": figure, "parsed": parsed,
		"prose": prose, "json": func(v any) string { return string(value.Canonical(v)) }, "length": func(ms int64) string { return text.Length(time.Duration(ms) * time.Millisecond) },
		"given": func(v any) bool { return v != nil },
	}).ParseFS(files, "templates/shared/*.html"))
	all := map[string]*template.Template{}
	names, _ := fs.Glob(files, "templates/*.html")
	for _, name := range names {
		all[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(base.Clone()).ParseFS(files, name))
	}
	return all
})

// page is what the layout is given.
type page struct {
	Title, Section string
	// Refresh, unless zero, is how often the browser asks for the page again. Stamp,
	// unless empty, changes when the page would.
	Refresh time.Duration
	Stamp   string
	// Problem is why the page's filter was refused. Such a page is not kept up to date.
	Problem string
	Data    any

	Who     core.Person
	ReadAll bool
	Flash   *flash
}

// refreshHeader marks the script's requests, and holds the stamp that it has.
const refreshHeader = "Pawl-Refresh"

func (v *visit) render(status int, name string, p page) error {
	p.Who, p.ReadAll = v.who, service.May(v.who, service.ReadAll)
	if p.Problem != "" {
		p.Refresh = 0
	}
	if v.r.Header.Get(refreshHeader) == "" {
		p.Flash = v.takeFlash()
	}
	var out bytes.Buffer
	if err := pages()[name].ExecuteTemplate(&out, "layout", p); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = out.WriteTo(v.w) // A browser that has left can't be told.
	return nil
}

var assetVersions = sync.OnceValue(func() map[string]string {
	versions := map[string]string{}
	entries, _ := files.ReadDir("static")
	for _, entry := range entries {
		data, _ := files.ReadFile("static/" + entry.Name())
		versions[entry.Name()] = value.Sum("pawl asset", data).String()[:12]
	}
	return versions
})

// asset gives an address that changes with the file, so that it may be kept for ever.
func asset(name string) string { return "/static/" + name + "?v=" + assetVersions()[name] }

func (v *visit) static() error {
	name := v.r.PathValue("file")
	version, known := assetVersions()[name]
	if !known {
		return v.missing()
	} else if v.query("v") == version {
		v.w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeFileFS(v.w, v.r, files, "static/"+name)
	return nil
}

func runPath(id string) string { return "/runs/" + url.PathEscape(id) }

// when writes a time in UTC. The script puts it in the reader's zone, in one of
// the styles "ago", "clock" and "date".
func when(style string, t time.Time) template.HTML {
	layout := "2 Jan 2006, 15:04 UTC"
	if style == "clock" {
		layout = time.TimeOnly
	}
	t = t.UTC()
	return template.HTML(fmt.Sprintf(`<time datetime="%s" data-style="%s">%s</time>`, t.Format(time.RFC3339), template.HTMLEscapeString(style), t.Format(layout)))
}

// sentence turns an error's words into one.
func sentence(s string) string {
	if s == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(s[size:], ".") + "."
}

// drawing is a machine's graph. One that is Wide can't be read in half a page.
type drawing struct {
	SVG  template.HTML
	Wide bool
}

var svgWidth = regexp.MustCompile(` width="(\d+)"`)

func draw(m *machine.Machine, path []string) drawing {
	const halfPage = 680
	g := graph.Of(m)
	g.Mark(path)
	svg := graph.SVG(g) // The drawing has all its text escaped already.
	width, _ := strconv.Atoi(svgWidth.FindStringSubmatch(svg)[1])
	return drawing{template.HTML(svg), width > halfPage}
}
