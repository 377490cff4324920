//go:build !linux

package load

import "time"

// alarm has nothing to do where the runtime's poller takes its timeout in nanoseconds, as kqueue does.
type alarm struct{}

func newAlarm() *alarm           { return nil }
func (*alarm) set(time.Duration) {}
func (*alarm) close()            {}
