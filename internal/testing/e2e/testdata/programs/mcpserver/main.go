// Command mcpserver is the server of package mcptest, on stdio.
package main

import (
	"os"

	"github.com/pawl/pawl/internal/backend/tool/mcptool/mcptest"
)

func main() { mcptest.Main(os.Args[1:]) }
