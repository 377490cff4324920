package load

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// alarm makes a Go timer punctual. An idle runtime waits in epoll for whole milliseconds, and so
// fires timers up to one late. A timerfd in its poller ends that wait on time; nobody reads it.
type alarm struct {
	fd   int
	file *os.File
}

// newAlarm returns nil, which does nothing, if there is no timerfd to be had.
func newAlarm() *alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil
	}
	return &alarm{fd, os.NewFile(uintptr(fd), "timerfd")}
}

// set replaces the time that was set before. Should it fail, the timer is only less punctual.
func (a *alarm) set(wait time.Duration) {
	if a != nil {
		_ = unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}, nil)
	}
}

func (a *alarm) close() {
	if a != nil {
		a.file.Close()
	}
}
