package quality

import (
	"strings"
	"unicode"
)

// bounded keeps what a program prints until its room runs out.
type bounded struct {
	text     []byte
	room     int
	overflow func()
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.room -= len(p); b.room < 0 {
		b.overflow()
	} else {
		b.text = append(b.text, p...)
	}
	return len(p), nil
}

// tail keeps the end of what a program prints, where a traceback has its cause.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const most = 2000
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-most):]
	return len(p), nil
}

// note is the tail as a postscript to an error, without the characters that command a terminal.
func (t *tail) note() string {
	text := strings.TrimSpace(strings.Map(func(c rune) rune {
		if unicode.IsControl(c) && c != '\n' && c != '\t' {
			return -1
		}
		return c
	}, string(*t)))
	if text == "" {
		return ""
	}
	return "\nits standard error ends:\n  " + strings.ReplaceAll(text, "\n", "\n  ")
}
