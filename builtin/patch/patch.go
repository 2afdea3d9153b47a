// Package patch gives a machine tools that change a git repository in one commit
// or not at all. patch.read shows committed files; patch.check applies edits to a
// copy and runs checks on it in a sandbox; patch.commit commits the tree that
// passed; patch.recover settles a commit that was cut short. patch.sample makes a
// repository to try them on.
//
// Nothing passes between the calls but their arguments and a build cache, which only
// committed code writes. Each builds what it needs in a temporary folder, and removes it.
package patch

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/scratch"
)

const (
	maxFiles      = 1000
	maxFileBytes  = 1 << 20
	maxTotalBytes = 2 << 20
	maxDiffBytes  = 2 << 20
)

// Funcs returns the tools patch.read, patch.check, patch.commit, patch.recover and
// patch.sample.
func Funcs() []pawl.Func {
	return []pawl.Func{
		{Name: "patch.read", Effect: pawl.Read, Args: readArgsSchema, Result: sourceSchema, Run: typed(read), Bind: []string{"repo", "files"}},
		{
			Name: "patch.check", Effect: pawl.Read, Args: checkArgsSchema, Result: verdictSchema, Run: typed(check),
			Bind: []string{"repo", "base", "files", "checks", "read", "write"}, Sandboxed: true,
		},
		{
			Name: "patch.commit", Effect: pawl.Idempotent, Args: commitArgsSchema, Result: committedSchema, Run: typed(commit),
			Bind: []string{"repo", "base", "tree", "diff"},
		},
		{Name: "patch.recover", Effect: pawl.Read, Args: recoverArgsSchema, Run: typed(recoverCommit), Bind: []string{"args", "call_id"}},
		{Name: "patch.sample", Effect: pawl.Idempotent, Args: `{"type": "object", "additionalProperties": false}`, Run: typed(sample)},
	}
}

func typed[Args, Result any](run func(context.Context, pawl.Call, Args) (Result, error)) func(context.Context, pawl.Call) (any, error) {
	return func(ctx context.Context, call pawl.Call) (any, error) {
		var args Args
		if err := json.Unmarshal(call.Args, &args, json.RejectUnknownMembers(true)); err != nil {
			return nil, pawl.Refuse(fmt.Errorf("reading the arguments: %w", err))
		}
		scratch.Sweep()
		return run(ctx, call, args)
	}
}

const (
	object      = `"type": "object", "additionalProperties": false`
	textSchema  = `{"type": "string"}`
	namesSchema = `{"type": "array", "maxItems": 1000, "items": {"type": "string", "minLength": 1}}`
	idSchema    = `{"type": "string", "pattern": "^([0-9a-f]{40}|[0-9a-f]{64})$"}`
	repoSchema  = `{"type": "string", "minLength": 1, "description": "The top of a git working tree: absolute, or from the machine file's folder."}`

	baseSchema = `{` + object + `, "required": ["ref", "commit"],
		"properties": {"ref": {"type": "string", "pattern": "^(HEAD$|refs/)"}, "commit": ` + idSchema + `}}`

	readArgsSchema = `{` + object + `, "required": ["repo", "files"], "properties": {"repo": ` + repoSchema + `, "files": ` + namesSchema + `}}`

	sourceSchema = `{` + object + `, "required": ["base", "files", "skipped"], "properties": {
		"base": ` + baseSchema + `,
		"files": {"type": "array", "items": {` + object + `, "required": ["path", "text"],
			"properties": {"path": ` + textSchema + `, "text": ` + textSchema + `}}},
		"skipped": {"type": "array", "items": {` + object + `, "required": ["path", "why"],
			"properties": {"path": ` + textSchema + `, "why": ` + textSchema + `}}}}}`

	checkArgsSchema = `{` + object + `, "required": ["repo", "base", "files", "edits", "checks"], "properties": {
		"repo": ` + repoSchema + `, "base": ` + baseSchema + `, "files": ` + namesSchema + `,
		"edits": {"type": "array", "maxItems": 1000, "items": {` + object + `, "required": ["path"],
			"properties": {"path": ` + textSchema + `, "old": ` + textSchema + `, "new": ` + textSchema + `, "delete": {"type": "boolean"}}}},
		"checks": {"type": "array", "items": {"type": "array", "minItems": 1, "items": ` + textSchema + `}},
		"read": ` + namesSchema + `, "write": ` + namesSchema + `}}`

	verdictSchema = `{` + object + `, "required": ["passed", "tree", "diff", "problem", "output"], "properties": {
		"passed": {"type": "boolean"}, "tree": ` + textSchema + `, "diff": ` + textSchema + `,
		"problem": ` + textSchema + `, "output": ` + textSchema + `}}`

	commitArgsSchema = `{` + object + `, "required": ["repo", "base", "tree", "diff", "message"], "properties": {
		"repo": ` + repoSchema + `, "base": ` + baseSchema + `, "tree": ` + idSchema + `, "diff": ` + textSchema + `, "message": ` + textSchema + `}}`

	committedSchema = `{` + object + `, "required": ["commit", "paths"],
		"properties": {"commit": ` + idSchema + `, "paths": ` + namesSchema + `, "left": ` + namesSchema + `}}`

	recoverArgsSchema = `{` + object + `, "required": ["args", "call_id"], "properties": {"args": ` + commitArgsSchema + `, "call_id": ` + textSchema + `}}`
)
