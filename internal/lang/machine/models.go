package machine

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/data/value"
	"github.com/pawl/pawl/internal/effect/model"
)

const (
	maxModels      = 16
	maxTemperature = 2
)

var (
	serverKeys         = strings.Fields("url key kind")
	serverVariableKeys = []string{"env"}
	serverName         = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]*$`)
)

// Casting holds the models that a run was started with, beside those that its machine
// names.
type Casting struct {
	// Model takes the place of the machine's.
	Model string `json:"model,omitzero"`
	// Inherited is a parent's first model, for a child that has none, and Fallbacks are the rest.
	Inherited string   `json:"inherited,omitzero"`
	Fallbacks []string `json:"inherited_fallbacks,omitzero"`
	// Servers are those that the run's ancestors declare.
	Servers map[string]model.Server `json:"inherited_servers,omitzero"`
	// Prices are likewise theirs.
	Prices Prices `json:"inherited_prices,omitzero"`
}

// ForChild gives the casting of a child of m's. locate makes a model's name mean the same
// in the child's folder.
func (m *Machine) ForChild(c Casting, locate func(name string) string) Casting {
	c.Model, c.Servers, c.Prices = locate(c.Model), m.allServers(c), m.allPrices(c)
	if len(m.Model) > 0 {
		c.Inherited, c.Fallbacks = locate(m.Model[0]), nil
		for _, name := range m.Model[1:] {
			c.Fallbacks = append(c.Fallbacks, locate(name))
		}
	}
	return c
}

func (m *Machine) allServers(c Casting) map[string]model.Server {
	if len(m.Servers) == 0 {
		return c.Servers
	}
	all := map[string]model.Server{}
	maps.Copy(all, c.Servers)
	maps.Copy(all, m.Servers)
	return all
}

// FindModel gives the model with that name, in a run of m.
func (m *Machine) FindModel(name string, c Casting) (model.Ref, error) {
	return model.Find(name, m.allServers(c))
}

// ModelsFor lists the models that answer s, each in case the one before it fails. It has one
// empty name if there is none. A script given for the run stands in for every model, so
// that a scripted run never reaches one.
func (m *Machine) ModelsFor(s *State, c Casting) []string {
	switch {
	case len(s.Question.Model) > 0 && !model.Scripted(c.Model):
		return s.Question.Model
	case c.Model != "":
		return []string{c.Model}
	case len(m.Model) > 0:
		return m.Model
	}
	return append([]string{c.Inherited}, c.Fallbacks...)
}

// Models lists the models that a run and its descendants may ask. It is empty if
// none asks.
func (m *Machine) Models(c Casting) []string {
	var names []string
	for _, member := range m.Family() {
		for _, s := range member.Order {
			if s.Work != Ask {
				continue
			}
			for _, name := range member.ModelsFor(s, c) {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

// MostRequests is the most that one visit to s can ask of models: each attempt can go
// along the whole list.
func (s *State) MostRequests() int {
	if s.Work != Ask {
		return 0
	}
	return s.Attempts * s.Question.mostModels
}

func (l *loader) servers(n *node) map[string]model.Server {
	servers := map[string]model.Server{}
	for _, f := range l.entries(n, "servers") {
		if model.BuiltIn(f.Key) {
			l.Addf(f.Pos, "%s is the name of a built-in provider; give the server another", f.Key)
		} else if !serverName.MatchString(f.Key) {
			l.Addf(f.Pos, "a server's name starts with a letter, and has only letters, digits and _ . -")
		}
		servers[f.Key] = l.server(f.Value)
	}
	return servers
}

func (l *loader) server(n *node) (server model.Server) {
	if !l.keys(n, "a server", serverKeys) {
		return server
	}
	server.Kind = l.word(n.Get("kind"), "kind", model.ServerKinds[0], model.ServerKinds...)
	if address := l.need(n, "url", "a server", "http://127.0.0.1:8080/v1"); address != nil && address.Kind == document.Map {
		server.URLVariable = l.fromVariable(address, "url")
	} else if address != nil {
		server.URL = l.text(address, "url")
		if _, ok := model.ParseURL(server.URL); !ok {
			l.Addf(address.Pos, "url must be an http or https URL with no password or query, or {env: NAME}")
		}
	}
	if key := n.Get("key"); key != nil && key.Kind != document.Map {
		l.Addf(key.Pos, "a key written here would be stored with every run; write {env: NAME}, and put it in that variable")
	} else if key != nil {
		server.KeyVariable = l.fromVariable(key, "key")
	}
	return server
}

// fromVariable reads {env: NAME}.
func (l *loader) fromVariable(n *node, what string) string {
	l.keys(n, what, serverVariableKeys)
	variable := l.need(n, "env", what, "NAME")
	name := l.text(variable, "env")
	if variable != nil && !envName.MatchString(name) {
		l.Addf(variable.Pos, "expected the name of an environment variable")
	}
	return name
}

// isModelKey reports whether a variable holds the key of a provider, or of a server that any
// machine of the family declares.
func (l *loader) isModelKey(variable string) bool {
	for _, member := range l.members {
		for _, server := range member.m.Servers {
			if server.KeyVariable != "" && strings.EqualFold(server.KeyVariable, variable) {
				return true
			}
		}
	}
	return slices.Contains(model.KeyVariables, strings.ToUpper(variable))
}

// checkToolsGetNoKey refuses a tool that is given a model's key. It needs the whole family loaded.
func (l *loader) checkToolsGetNoKey() {
	for _, n := range l.toolVariables {
		if name := value.Text(n.Scalar); l.isModelKey(name) {
			l.Addf(n.Pos, "%s is a model's key, which no tool is given; put the tool's own key in another variable", name)
		}
	}
}

// models reads one model, or a list of them.
func (l *loader) models(n *node) (names []string) {
	if n == nil {
		return nil
	}
	items := []*node{n}
	if n.Kind == document.List {
		items = n.Items
	}
	if len(items) == 0 || len(items) > maxModels {
		l.Addf(n.Pos, "model must list 1 to %d models, not %d", maxModels, len(items))
		return nil
	}
	for _, item := range items {
		name := l.text(item, "model")
		if _, err := model.Find(name, l.m.Servers); err != nil && item.Scalar != nil {
			l.Addf(item.Pos, "%v", err)
		} else if slices.Contains(names, name) {
			l.Addf(item.Pos, "model lists %s twice; keep one, and use `retry` to ask it again", name)
		}
		names = append(names, name)
	}
	return names
}

// countModels notes how many models each state can go through. One that has none may
// inherit the list of any machine in the family.
func (l *loader) countModels() {
	most := max(1, len(l.m.Model))
	if len(l.m.Model) == 0 {
		for _, member := range l.members {
			most = max(most, len(member.m.Model))
		}
	}
	for _, s := range l.m.Order {
		if q := s.Question; q != nil {
			q.mostModels = cmp.Or(len(q.Model), most)
		}
	}
}

func (l *loader) temperature(n *node) string {
	if n == nil {
		return ""
	}
	written := string(value.Canonical(n.Value()))
	if t, err := strconv.ParseFloat(written, 64); err != nil || t < 0 || t > maxTemperature {
		l.Addf(n.Pos, "temperature must be a number from 0 to %d, not %s", maxTemperature, n.Describe())
	}
	return written
}
