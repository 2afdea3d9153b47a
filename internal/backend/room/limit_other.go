//go:build !linux

package room

func systemLimit() int64 { return 0 }
