package durable

import (
	"os"
)

// Refresh changes each folder, which makes a network file system drop what it has cached of the folder's entries.
func Refresh(folders ...string) {
	for _, folder := range folders {
		// The name is that of an unfinished write, so that sealing clears it away after a crash.
		if f, err := os.CreateTemp(folder, ".*.partial"); err == nil {
			_, _ = f.Close(), os.Remove(f.Name())
		}
	}
}
