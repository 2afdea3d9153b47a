package api

import (
	"cmp"
	_ "embed"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// Errors says what each status of an error means.
var Errors = map[int]string{
	http.StatusBadRequest:            "The body is not JSON, or repeats a key.",
	http.StatusUnauthorized:          "The token is missing, wrong or revoked, or a webhook's signature is wrong.",
	http.StatusForbidden:             "The token lacks the role, the run is someone else's, or its starter tried to approve.",
	http.StatusNotFound:              "There is no such route, machine, run or file.",
	http.StatusMethodNotAllowed:      "The route takes another method, which `Allow` names.",
	http.StatusRequestTimeout:        "The body did not arrive in time.",
	http.StatusConflict:              "The id names another run, the run has ended, or the decision does not count.",
	http.StatusGone:                  "The run has been erased or pruned. Its id stays taken.",
	http.StatusRequestEntityTooLarge: "The body is past its limit.",
	http.StatusUnprocessableEntity:   "A field or a parameter is unknown or does not fit, or the input does not fit the machine's schema.",
	http.StatusTooManyRequests:       "The token's rate or the server's backlog is used up. Try again after `Retry-After` seconds.",
	http.StatusInternalServerError:   "The server failed, and its log says why.",
	http.StatusServiceUnavailable:    "The store can't be written or was restored, or the machine lacks something on this host. `detail` says which.",
}

// example is a request in a shell, with the variables that /docs has the reader set.
type example struct{ operation, token, body string }

// examples has every operation, in the order that a newcomer needs them.
var examples = []example{
	{"list-machines", "PAWL", ""},
	{"get-machine", "PAWL", ""},
	{"get-machine-health", "ADMIN", ""},
	{"deliver", "", `{"id": "event-1"}`},
	{"start", "PAWL", `{"machine": "$MACHINE", "id": "$RUN", "input": $INPUT}`},
	{"get-run", "PAWL", ""},
	{"follow", "PAWL", ""},
	{"list-runs", "PAWL", ""},
	{"upload", "PAWL", "@invoice.pdf"},
	{"download", "PAWL", ""},
	{"list-approvals", "APPROVER", ""},
	{"approve", "APPROVER", `{"note": "Checked against the order."}`},
	{"reject", "APPROVER", `{"note": "Not this month."}`},
	{"resolve", "APPROVER", `{"outcome": "failed", "note": "The bank has no such payment."}`},
	{"signal", "PAWL", `{"name": "$SIGNAL", "id": "signal-1", "payload": {}}`},
	{"cancel", "PAWL", `{"note": "The customer withdrew."}`},
	{"tools", "PAWL", ""},
	{"conversation", "PAWL", `{"user": ["Please refund my order."]}`},
	{"propose", "PAWL", `{"key": "call-1", "tool": "$TOOL", "args": {}}`},
	{"hold", "PAWL", `{"key": "call-1"}`},
	{"report", "PAWL", `{"key": "call-1", "outcome": "succeeded", "result": "done"}`},
	{"withdraw", "PAWL", `{"key": "call-1"}`},
	{"export", "PAWL", ""},
	{"replay", "PAWL", ""},
	{"erase", "ADMIN", `{"subject": "nobody@example.com"}`},
	{"get-limits", "ADMIN", ""},
	{"add-once-keys", "ADMIN", `{"tool": "$TOOL", "keys": ["order-1"]}`},
	{"policy", "ADMIN", ""},
	{"setPolicy", "ADMIN", `{"policy": {"pawl": 1, "rules": {"watch": {"tools": ["$TOOL"], "observe": true}}}}`},
	{"clearPolicy", "ADMIN", `{}`},
	{"pause", "ADMIN", `{"machine": "$MACHINE", "note": "An incident."}`},
	{"unpause", "ADMIN", `{"machine": "$MACHINE"}`},
	{"health", "", ""},
}

func placeOf(op *huma.Operation) int {
	return slices.IndexFunc(examples, func(e example) bool { return e.operation == op.OperationID })
}

// InOrder lists the operations as a newcomer needs them.
func InOrder(spec *huma.OpenAPI) (all []*huma.Operation) {
	for _, item := range spec.Paths {
		all = append(all, item.Get, item.Post)
	}
	all = slices.DeleteFunc(all, func(op *huma.Operation) bool { return op == nil })
	slices.SortFunc(all, func(a, b *huma.Operation) int { return placeOf(a) - placeOf(b) })
	return all
}

var pathVariables = strings.NewReplacer("{machine}", "$MACHINE", "{run}", "$RUN", "{file}", "$FILE", "{trigger}", "$TRIGGER")

// Example gives a shell command that makes a request.
func Example(op *huma.Operation) string {
	e := examples[placeOf(op)]
	command := `curl -sN "$PAWL_URL` + pathVariables.Replace(op.Path) + `"`
	if e.token != "" {
		command += ` -H "Authorization: Bearer $` + e.token + `_TOKEN"`
	} else if e.body != "" {
		command += ` -H "$SIGNATURE_HEADER"`
	}
	if strings.HasPrefix(e.body, "@") {
		return command + " --data-binary " + e.body
	} else if e.body != "" {
		return command + " -d @- <<END\n" + e.body + "\nEND"
	}
	return command
}

// fields describes those that have no description of their own. A line is NAME or SCHEMA.NAME, and its words.
//
//go:embed fields.txt
var fields string

func describeAll(spec *huma.OpenAPI) {
	words := map[string]string{}
	for line := range strings.Lines(fields) {
		name, about, _ := strings.Cut(strings.TrimSpace(line), " ")
		words[name] = about
	}
	for name, schema := range spec.Components.Schemas.Map() {
		for field, property := range schema.Properties {
			property.Description = cmp.Or(property.Description, words[name+"."+field], words[field])
		}
	}
	for _, op := range InOrder(spec) {
		for status, response := range op.Responses {
			code, _ := strconv.Atoi(status)
			response.Description = cmp.Or(Errors[code], response.Description)
		}
	}
}
