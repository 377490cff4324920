// Package interrupt lets a signal end the program in the middle of work that looks at no context, such as parsing
// or hashing. It keeps the temporary files that must then go, and the holds of work that must wind itself down.
package interrupt

import (
	"os"
	"strconv"
	"sync"
	"syscall"
)

var state struct {
	// changing is shared by all who make a temporary file, so that Exit misses none.
	changing    sync.RWMutex
	temporaries sync.Map

	holding sync.Mutex
	holds   int
}

// Hold keeps the program from being ended until release is called. The holder must watch its context.
// Once Seize has succeeded, Hold never returns.
func Hold() (release func()) {
	count := func(change int) {
		state.holding.Lock()
		defer state.holding.Unlock()
		state.holds += change
	}
	count(1)
	return sync.OnceFunc(func() { count(-1) })
}

// Seize reports whether nothing holds the program. If so, nothing can from now on, and the caller must Exit.
func Seize() bool {
	if state.holding.Lock(); state.holds == 0 {
		return true
	}
	state.holding.Unlock()
	return false
}

// Temporary marks a file or folder, which need not exist yet, for Exit to remove.
func Temporary(path string) {
	state.changing.RLock()
	defer state.changing.RUnlock()
	state.temporaries.Store(path, nil)
}

// Forget undoes Temporary.
func Forget(path string) { state.temporaries.Delete(path) }

// RemoveAll removes a temporary file or folder now.
func RemoveAll(path string) {
	_ = os.RemoveAll(path)
	Forget(path)
}

// MkdirTemp makes a Temporary folder under TMPDIR.
func MkdirTemp(pattern string) (string, error) {
	state.changing.RLock()
	defer state.changing.RUnlock()
	dir, err := os.MkdirTemp("", pattern)
	if err == nil {
		state.temporaries.Store(dir, nil)
	}
	return dir, err
}

// CreateTemp makes a Temporary file.
func CreateTemp(dir, pattern string) (*os.File, error) {
	state.changing.RLock()
	defer state.changing.RUnlock()
	f, err := os.CreateTemp(dir, pattern)
	if err == nil {
		state.temporaries.Store(f.Name(), nil)
	}
	return f, err
}

// Exit removes the temporary files and ends the program.
func Exit(status int) {
	state.changing.Lock()
	var paths []string
	state.temporaries.Range(func(path, _ any) bool {
		paths = append(paths, path.(string))
		return true
	})
	if paths != nil {
		// Goroutines cannot be stopped, and would fill a folder as we emptied it. Becoming another program ends them all first.
		script := `command -p rm -rf -- "$@"; exit ` + strconv.Itoa(status)
		_ = syscall.Exec("/bin/sh", append([]string{"sh", "-c", script, "assay"}, paths...), nil)
	}
	os.Exit(status)
}
