package web

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl/pawl/internal/serve/api"
)

type (
	// group is the operations that share a tag.
	group struct {
		Name       string
		Operations []operation
	}
	operation struct {
		*huma.Operation
		Parameters, Body []property
		Answers          []answer
		// Refusals are the statuses of its errors.
		Refusals []string
		// Example is a shell command.
		Example string
	}
	answer struct {
		Status, Media string
		Type          kind
	}
	property struct {
		Name, In, About string
		Type            kind
		Required        bool
	}
	// kind is a type in words, ending in the name of a Schema if it has one.
	kind  struct{ Words, Schema string }
	shape struct {
		Name       string
		Properties []property
	}
)

// reference is drawn from an OpenAPI model. It lists the schemas that it links to, and no others.
type reference struct {
	Info   *huma.Info
	Groups []group
	Shapes []shape
	// URL is this server's, and Machine one that the reader may start.
	URL, Machine string
	Errors       map[int]string

	schemas huma.Registry
	linked  []string
}

func (v *visit) docs() error {
	r := &reference{Info: v.spec.Info, schemas: v.spec.Components.Schemas}
	r.URL, r.Machine, r.Errors = "http://"+v.r.Host, "NAME", api.Errors
	if v.secure() {
		r.URL = "https://" + v.r.Host
	}
	if served, _ := v.service.ListMachines(v.who); len(served) > 0 { // A stranger is told no name.
		r.Machine = served[0].Name
	}
	for _, op := range api.InOrder(v.spec) {
		r.add(op)
	}
	for i := 0; i < len(r.linked); i++ { // The list grows during the loop.
		r.Shapes = append(r.Shapes, shape{r.linked[i], r.properties(r.schemas.Map()[r.linked[i]])})
	}
	slices.SortFunc(r.Shapes, func(a, b shape) int { return cmp.Compare(a.Name, b.Name) })
	return v.render(http.StatusOK, "docs", page{Title: "API reference", Section: "docs", Data: r})
}

func (r *reference) add(op *huma.Operation) {
	o := operation{Operation: op, Example: api.Example(op)}
	for _, p := range op.Parameters {
		o.Parameters = append(o.Parameters, property{Name: p.Name, In: p.In, About: about(p.Description, p.Schema), Type: r.kind(p.Schema), Required: p.Required})
	}
	if op.RequestBody != nil && op.RequestBody.Content["application/json"] != nil {
		o.Body = r.properties(op.RequestBody.Content["application/json"].Schema)
	}
	for _, status := range slices.Sorted(maps.Keys(op.Responses)) {
		content := op.Responses[status].Content
		if status >= "400" {
			o.Refusals = append(o.Refusals, status)
		} else if len(content) == 0 {
			o.Answers = append(o.Answers, answer{Status: status})
		}
		for _, media := range slices.Sorted(maps.Keys(content)) {
			k := r.kind(content[media].Schema)
			if status < "400" {
				o.Answers = append(o.Answers, answer{status, media, k})
			}
		}
	}
	tag := cmp.Or(append(slices.Clip(op.Tags), "Other")...)
	at := slices.IndexFunc(r.Groups, func(g group) bool { return g.Name == tag })
	if at < 0 {
		at, r.Groups = len(r.Groups), append(r.Groups, group{Name: tag})
	}
	r.Groups[at].Operations = append(r.Groups[at].Operations, o)
}

func (r *reference) properties(s *huma.Schema) (all []property) {
	if s != nil && s.Ref != "" {
		s = r.schemas.SchemaFromRef(s.Ref)
	}
	if s == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		p := s.Properties[name]
		all = append(all, property{Name: name, About: about(p.Description, p), Type: r.kind(p), Required: slices.Contains(s.Required, name)})
	}
	return all
}

func (r *reference) kind(s *huma.Schema) kind {
	if s == nil {
		return kind{Words: "any"}
	}
	values, _ := s.AdditionalProperties.(*huma.Schema)
	switch {
	case s.Ref != "":
		name := path.Base(s.Ref)
		if !slices.Contains(r.linked, name) {
			r.linked = append(r.linked, name)
		}
		return kind{Schema: name}
	case s.Type == huma.TypeArray:
		k := r.kind(s.Items)
		return kind{"list of " + k.Words, k.Schema}
	case values != nil:
		k := r.kind(values)
		return kind{"map of " + k.Words, k.Schema}
	case s.Format == "date-time":
		return kind{Words: "time"}
	case s.Nullable && s.Type != "":
		return kind{Words: s.Type + " or null"}
	}
	return kind{Words: cmp.Or(s.Type, "any")}
}

// about adds a schema's limits to a description.
func about(description string, s *huma.Schema) string {
	if s == nil {
		return description
	}
	if len(s.Enum) > 0 {
		var names []string
		for _, v := range s.Enum {
			names = append(names, fmt.Sprint(v))
		}
		description += " One of " + strings.Join(names, ", ") + "."
	}
	if s.MaxLength != nil {
		description += fmt.Sprintf(" At most %d characters.", *s.MaxLength)
	}
	if s.Minimum != nil && s.Maximum != nil {
		description += fmt.Sprintf(" From %v to %v.", *s.Minimum, *s.Maximum)
	}
	if s.Default != nil {
		description += fmt.Sprintf(" The default is %v.", s.Default)
	}
	return strings.TrimSpace(description)
}

var codeSpan = regexp.MustCompile("`([^`]+)`")

// prose escapes a description, and sets what it has in backticks as code.
func prose(s string) template.HTML {
	return template.HTML(codeSpan.ReplaceAllString(template.HTMLEscapeString(s), "<code>$1</code>"))
}
