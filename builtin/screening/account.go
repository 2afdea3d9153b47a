package screening

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pawl/pawl"
)

// accountsFolder has an empty file for each account, named for the call that opened
// it. Whose account that is stands in the journal alone, where it can be erased.
const accountsFolder = "accounts"

type application struct {
	Name     string `json:"name"`
	Country  string `json:"country"`
	IDNumber string `json:"id_number"`
	// MonthlyCents is what the customer expects to pay in.
	MonthlyCents int64 `json:"monthly_cents"`
}

type account struct {
	Account string `json:"account"`
}

type reconcileArgs struct {
	Args   application `json:"args"`
	CallID string      `json:"call_id"`
}

type reconcileResult struct {
	Outcome string   `json:"outcome"`
	Result  *account `json:"result,omitempty"`
}

func openAccount(_ context.Context, call pawl.Call, _ application) (account, error) {
	folder := filepath.Join(call.Dir, accountsFolder)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return account{}, pawl.Refuse(err)
	}
	file, err := os.Create(filepath.Join(folder, call.ID))
	if err != nil {
		return account{}, pawl.Refuse(err)
	}
	return account{call.ID}, errors.Join(file.Sync(), file.Close())
}

// findAccount reconciles openAccount. An account that has no file was never opened.
func findAccount(_ context.Context, call pawl.Call, args reconcileArgs) (reconcileResult, error) {
	if !filepath.IsLocal(args.CallID) {
		return reconcileResult{}, fmt.Errorf("%q is not the id of a call", args.CallID)
	}
	_, err := os.Stat(filepath.Join(call.Dir, accountsFolder, args.CallID))
	if errors.Is(err, fs.ErrNotExist) {
		return reconcileResult{Outcome: "failed"}, nil
	}
	return reconcileResult{Outcome: "succeeded", Result: &account{args.CallID}}, err
}
