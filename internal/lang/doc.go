// Package lang holds the language of machine files: loading and checking a definition
// (machine), its expressions (expr), its JSON Schemas (schema), the keys and
// signatures of its approvers (approver), and the versions of what it all means (semantics).
//
// These packages do no I/O, and may import only data and effect.
package lang
