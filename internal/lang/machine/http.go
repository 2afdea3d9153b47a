package machine

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
)

// HTTP is the request that an http tool makes.
type HTTP struct {
	Method string
	// Base, unless zero, comes before URL, which is then a path.
	Base Setting
	// URL may hold {NAME} for an argument, anywhere after its host.
	URL     string
	Headers []Header
	// Form says that arguments are encoded as a form, and not as JSON.
	Form  bool
	Auth  *Auth
	Pages *Pages
}

// Setting is Text, or else the value of the variable Env.
type Setting struct{ Text, Env string }

// Value gives the setting's value in an environment.
func (s Setting) Value(getenv func(string) string) string {
	if s.Env == "" {
		return s.Text
	}
	return strings.TrimSpace(getenv(s.Env))
}

func (s Setting) String() string {
	if s.Env == "" {
		return strconv.Quote(s.Text)
	}
	return "$" + s.Env
}

var (
	httpKeys    = strings.Fields("method base url headers body auth pages")
	settingKeys = strings.Fields("env")
	methods     = strings.Fields("GET HEAD DELETE POST PUT PATCH")
	bodyless    = methods[:3]
	placeholder = regexp.MustCompile(`\{([^{}]+)\}`)
	fixedHost   = regexp.MustCompile(`^https?://[^/?#{}@]+([/?][^#]*)?$`)
)

// IsURL reports whether an address is an http or https URL with a fixed host, and with no
// user or fragment.
func IsURL(address string) bool {
	_, err := url.Parse(placeholder.ReplaceAllString(address, "x"))
	return err == nil && fixedHost.MatchString(address)
}

// IsBase reports whether an address is such a URL, and a path can follow it.
func IsBase(address string) bool { return IsURL(address) && !strings.ContainsAny(address, "?{}") }

// withBareURL gives a tool whose `http` is only a URL the effect of a GET. It stays an error
// beside another effect, since the method would then be a guess.
func (l *loader) withBareURL(n *node) *node {
	address := n.Get("http")
	if address == nil || address.Kind != document.Scalar {
		return n
	}
	if effect := n.Get("effect"); effect == nil {
		n = n.With("effect", &node{Pos: address.Pos, Scalar: string(Read)})
	} else if effect.Scalar != string(Read) {
		l.Addf(address.Pos, "a bare URL is a GET that only reads; for another effect, write {method: POST, url: URL}")
	}
	return n.With("http", &node{Pos: address.Pos, Kind: document.Map, Fields: []document.Field{{Key: "url", Pos: address.Pos, Value: address}}})
}

func (l *loader) http(t *Tool, n *node) *HTTP {
	if !l.keys(n, "http", httpKeys) {
		return nil
	}
	method := "POST"
	if t.Effect == Read {
		method = "GET"
	}
	h := &HTTP{Method: l.word(n.Get("method"), "method", method, methods...)}
	l.address(t, h, n)
	for _, f := range l.entries(n.Get("headers"), "headers") {
		h.Headers = append(h.Headers, l.httpHeader(t, f))
	}
	h.Form, h.Auth, h.Pages = l.isForm(h, n), l.auth(h, n.Get("auth")), l.pages(t, n.Get("pages"))
	return h
}

func (l *loader) address(t *Tool, h *HTTP, n *node) {
	base, address := n.Get("base"), l.need(n, "url", "http", `"https://HOST/orders/{order_id}"`)
	h.Base, h.URL = l.setting(base, "base"), l.text(address, "url")
	if base != nil && h.Base.Env == "" && !IsBase(h.Base.Text) {
		l.Addf(base.Pos, "base must be {env: NAME}, or an http or https URL with no user, query or fragment")
	}
	switch {
	case address == nil:
		return
	case base != nil && (!strings.HasPrefix(h.URL, "/") || !IsURL(sampleBase+h.URL)):
		l.Addf(address.Pos, "with base, url is a path that starts with / and has no fragment")
	case base == nil && !IsURL(h.URL):
		l.Addf(address.Pos, "url must be http:// or https:// and a fixed host, with no user or fragment; {NAME} may stand in its path or query, and `base: {env: NAME}` gives the host")
	}
	for _, match := range placeholder.FindAllStringSubmatch(h.URL, -1) {
		l.checkPlaceholder(t, "a url", h.URL, match[1], address.Pos)
	}
}

// sampleBase stands for a base whose value is not known at load.
const sampleBase = "https://base"

// sample gives a URL of the form that an address will have.
func (h *HTTP) sample(address string) string {
	if h.Base != (Setting{}) && strings.HasPrefix(address, "/") {
		return sampleBase + address
	}
	return address
}

func (l *loader) setting(n *node, what string) Setting {
	switch {
	case n == nil:
	case n.Kind == document.Scalar:
		return Setting{Text: l.text(n, what)}
	case l.keys(n, what, settingKeys):
		return Setting{Env: l.envName(l.need(n, "env", what, "NAME"))}
	}
	return Setting{}
}

func (h *HTTP) header(name string) *Header {
	if i := slices.IndexFunc(h.Headers, func(field Header) bool { return strings.EqualFold(field.Name, name) }); i >= 0 {
		return &h.Headers[i]
	}
	return nil
}

// isForm reads `body`, which by default follows a Content-Type among the headers.
func (l *loader) isForm(h *HTTP, n *node) bool {
	var label string
	if header := h.header("Content-Type"); header != nil && !l.semantics.FirstLanguage() {
		label, _, _ = strings.Cut(strings.ToLower(header.Text), ";")
		label = strings.TrimSpace(label)
	}
	body, hasBody := "json", !slices.Contains(bodyless, h.Method)
	if label == FormType && hasBody {
		body = "form"
	}
	body = l.word(n.Get("body"), "body", body, "json", "form")
	// JSON goes under many labels, so only those that can't be meant for it are refused.
	notJSON := label == FormType || strings.HasPrefix(label, "multipart/") || strings.HasSuffix(label, "xml")
	mislabelled := body == "json" && notJSON || body == "form" && label != "" && label != FormType
	if mislabelled && hasBody && !l.pinned {
		l.Addf(n.Get("headers").Pos, "the body is sent as %s, which the Content-Type %s does not fit; `body` can be json or form", body, label)
	}
	return body == "form"
}

// checkPlaceholder also refuses the forms of other template languages, whose marks would be
// sent as part of the text.
func (l *loader) checkPlaceholder(t *Tool, what, template, name string, at document.Pos) {
	root, field, dotted := strings.Cut(strings.TrimSpace(name), ".")
	declared := slices.Contains(t.Bound, name) || t.Args.Shape() != nil && slices.Contains(t.Args.Shape().Names(), name)
	switch {
	case l.semantics.FirstLanguage():
		l.checkArgName(t, name, at)
	case strings.Contains(template, "{{"+name+"}}") || strings.Contains(template, "${"+name+"}"):
		hint := "to send those, write %7B, %7D and %24"
		if what != "a url" {
			hint = "for a variable, write {env: NAME}"
		}
		l.Addf(at, "write {%s} for an argument, with single braces and no $; %s", strings.TrimSpace(name), hint)
	case !declared && dotted && root == "args":
		l.Addf(at, "%s holds the names of arguments, not expressions; write {%s}", what, field)
	case !declared && dotted && (root == "input" || root == "data"):
		l.Addf(at, "%s holds the names of arguments, not expressions; write {NAME}, and give the tool `bind: {NAME: %s}`", what, name)
	default:
		l.checkArgName(t, name, at)
	}
}

// describe lists what the request has beside its method, URL and headers.
func (h *HTTP) describe() (settings []string) {
	if h.Base != (Setting{}) {
		settings = append(settings, "base "+h.Base.String())
	}
	if h.Form {
		settings = append(settings, "as a form")
	}
	if h.Auth != nil {
		settings = append(settings, h.Auth.describe())
	}
	if h.Pages != nil {
		settings = append(settings, h.Pages.describe())
	}
	return settings
}
