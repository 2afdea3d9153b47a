// Package tofu gives a machine two tools that run OpenTofu, or Terraform when
// only that is installed. tofu.plan saves a plan and says what it would do;
// tofu.apply applies the plan with a given digest, at most once.
package tofu

import "github.com/pawl/pawl"

// Funcs returns the tools tofu.plan and tofu.apply.
func Funcs() []pawl.Func {
	return []pawl.Func{
		{Name: "tofu.plan", Effect: "read", Args: planArgsSchema, Result: summarySchema, Run: plan},
		{Name: "tofu.apply", Effect: "write", Args: applyArgsSchema, Result: appliedSchema, Run: apply},
	}
}

const (
	dirSchema    = `{"type": "string", "minLength": 1, "description": "The root module's folder, relative to the machine file."}`
	digestSchema = `{"type": "string", "pattern": "^[0-9a-f]{64}$", "description": "The SHA-256 of the saved plan."}`
	countSchema  = `{"type": "integer", "minimum": 0}`

	resourcesSchema = `{"type": "array", "items": {
		"type": "object", "additionalProperties": false, "required": ["address", "type"],
		"properties": {"address": {"type": "string"}, "type": {"type": "string"}}}}`

	movesSchema = `{"type": "array", "items": {
		"type": "object", "additionalProperties": false, "required": ["address", "previous_address", "type"],
		"properties": {"address": {"type": "string"}, "previous_address": {"type": "string"}, "type": {"type": "string"}}}}`

	countsSchema = `{
		"type": "object", "additionalProperties": false, "required": ["add", "change", "destroy", "import", "forget"],
		"properties": {"add": ` + countSchema + `, "change": ` + countSchema + `, "destroy": ` + countSchema + `,
			"import": ` + countSchema + `, "forget": ` + countSchema + `}}`

	backendSchema = `{
		"type": "object", "additionalProperties": false, "required": ["type", "settings"],
		"properties": {"type": {"type": "string"}, "settings": {"type": "object", "additionalProperties": {"type": "string"}}}}`

	planArgsSchema = `{
		"type": "object", "additionalProperties": false, "required": ["dir", "operation"],
		"properties": {
			"dir": ` + dirSchema + `,
			"operation": {"type": "string", "enum": ["apply", "destroy"]},
			"variables": {"type": "object", "description": "Values for the root module's variables."}}}`

	// It requires only the fields that every release has given, since a saved plan outlasts an upgrade.
	summarySchema = `{
		"type": "object", "additionalProperties": false,
		"required": ["plan", "changes", "creates", "updates", "deletes", "replaces", "forgets"],
		"properties": {
			"plan": ` + digestSchema + `,
			"backend": ` + backendSchema + `,
			"workspace": {"type": "string"},
			"hidden": {"type": "array", "items": {"type": "string"}},
			"changes": ` + countSchema + `,
			"counts": ` + countsSchema + `,
			"creates": ` + resourcesSchema + `,
			"updates": ` + resourcesSchema + `,
			"deletes": ` + resourcesSchema + `,
			"replaces": ` + resourcesSchema + `,
			"forgets": ` + resourcesSchema + `,
			"moves": ` + movesSchema + `,
			"imports": ` + resourcesSchema + `,
			"actions": ` + resourcesSchema + `}}`

	applyArgsSchema = `{
		"type": "object", "additionalProperties": false, "required": ["dir", "plan"],
		"properties": {"dir": ` + dirSchema + `, "plan": ` + digestSchema + `, "summary": ` + summarySchema + `}}`

	appliedSchema = `{
		"type": "object", "additionalProperties": false, "required": ["plan", "changes"],
		"properties": {"plan": ` + digestSchema + `, "changes": ` + countSchema + `}}`
)
