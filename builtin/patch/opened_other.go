//go:build !linux

package patch

// unopened runs work. Only Linux tells which files were opened, and only it has a sandbox.
func unopened(_ string, _ []string, work func()) ([]string, error) {
	work()
	return nil, nil
}
