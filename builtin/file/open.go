package file

import (
	"context"
	"os"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend/intake"
)

type openArgs struct {
	scope
	Path string `json:"path" jsonschema:"The PDF or image, such as scans/receipt.png."`
}

func open(_ context.Context, root *os.Root, args openArgs) (pawl.File, error) {
	name, err := clean(args.Path)
	if err != nil {
		return pawl.File{}, err
	}
	f, err := intake.Open(root.FS(), name)
	if err != nil {
		return f, pathError(name, err)
	}
	return f, nil
}
