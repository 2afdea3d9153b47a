package eval

import (
	"cmp"
	"errors"

	"github.com/pawl/pawl/internal/backend/intake"
	"github.com/pawl/pawl/internal/lang/machine"
	"github.com/pawl/pawl/internal/lang/schema"
)

// withFiles gives a value of a case, with each {path: NAME} that stands for a file read from the folder of the cases.
func (l *loader) withFiles(n *node, fits *schema.Schema) any {
	v, err := intake.OpenPaths(fits, n.Value(), l.beside("."))
	if violation, ok := errors.AsType[*schema.Violation](err); ok {
		l.Addf(n.Find(violation.Path).Pos, "the file can't be read: %v", violation)
	}
	return v
}

// schemaOf gives the schema that has files under a name, in the machine or else in a descendant.
func schemaOf(m *machine.Machine, of func(*machine.Machine) *schema.Schema) *schema.Schema {
	for _, member := range m.Family() {
		if fits := of(member); fits.HasFiles() {
			return fits
		}
	}
	return nil
}

func (l *loader) resultSchema(tool string) *schema.Schema {
	return schemaOf(l.m, func(m *machine.Machine) *schema.Schema { return cmp.Or(m.Tools[tool], &machine.Tool{}).Result })
}

func (l *loader) payloadSchema(signal string) *schema.Schema {
	return schemaOf(l.m, func(m *machine.Machine) *schema.Schema { return m.Signals[signal] })
}

// recordedInput gives a case's input as its run has it, with references for its files.
func (l *loader) recordedInput(input any) any {
	taken, _ := intake.Take(l.m.Input, input) // What does not fit has been reported.
	return taken.Value
}
