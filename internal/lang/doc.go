// Package lang holds the language of machine files: loading and checking a definition
// (machine), its expressions (expr), its JSON Schemas (schema), and the keys and
// signatures of its approvers (approver).
//
// These packages do no I/O, and may import only data and effect.
package lang
