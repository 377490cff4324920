//go:build !linux || !cgo

package gpu

// Open finds no driver: NVML is loaded on Linux only.
func Open() (Driver, error) { return nil, ErrNoDriver }
