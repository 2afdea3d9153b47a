package file

import (
	"context"
	"fmt"
	"io/fs"
	"os"
)

type listArgs struct {
	scope
	Path   string `json:"path,omitempty" jsonschema:"The folder, such as notes/2030. Leave it out for the top one."`
	Offset uint32 `json:"offset,omitempty" jsonschema:"How many names to skip."`
}

type listResult struct {
	Listed map[string]listing `json:"listed"`
}

type listing struct {
	Names []string `json:"names"`
	Next  *int     `json:"next"`
}

func list(_ context.Context, root *os.Root, args listArgs) (none listResult, err error) {
	name, err := clean(args.Path)
	if err != nil {
		return none, err
	}
	// To open a named pipe would block.
	if info, err := root.Stat(name); err != nil {
		return none, pathError(name, err)
	} else if !info.IsDir() {
		return none, fmt.Errorf("%q is not a folder", name)
	}
	entries, err := fs.ReadDir(root.FS(), name)
	if err != nil {
		return none, pathError(name, err)
	}
	names := []string{}
	for _, entry := range entries {
		switch {
		case isHidden(entry.Name()):
		case entry.IsDir():
			names = append(names, entry.Name()+"/")
		default:
			names = append(names, entry.Name())
		}
	}
	if int64(args.Offset) > int64(len(names)) {
		return none, fmt.Errorf("the offset %d is past the end of %q, which is at %d", args.Offset, name, len(names))
	}
	end := min(int(args.Offset)+maxPageNames, len(names))
	return listResult{map[string]listing{name: {names[args.Offset:end], nextOffset(end, len(names))}}}, nil
}
