package report

import (
	"github.com/pawl/pawl/internal/analysis/prove"
	"github.com/pawl/pawl/internal/data/document"
	"github.com/pawl/pawl/internal/lang/machine"
)

// Check is what can be known of a machine before it runs.
type Check struct {
	Valid    bool              `json:"valid"`
	Errors   document.Problems `json:"errors"`
	Warnings document.Problems `json:"warnings"`
	Claims   []prove.Verdict   `json:"claims"`
	Exposure *prove.Exposure   `json:"exposure"`
	Name     string            `json:"name,omitzero"`
	Hash     string            `json:"hash,omitzero"`
}

// OfMachine proves a machine's claims, and works out its exposure.
func OfMachine(m *machine.Machine) Check {
	prover := prove.New(m)
	c := Check{Name: m.Name, Hash: m.Hash.String(), Warnings: prover.Warnings(), Claims: prover.Claims(), Exposure: new(prover.Exposure())}
	c.Valid = len(prove.Broken(c.Claims)) == 0
	return c
}
