package quality

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"assay/internal/lib/charset"
	"assay/internal/lib/tabular"
)

// Answer is what a server said to an item.
type Answer struct {
	Item
	Output string
	Calls  string // a JSON list of request.Call, or "" for none
}

// RunCommand scores answers with the user's program, run in dir without a shell. The program reads a
// JSON object a line, whose id is the item's Index, and prints a score a line: in the same order, or
// in any order with ids. The result is in the order of answers.
func RunCommand(ctx context.Context, argv []string, dir string, answers []Answer) ([]float64, error) {
	if len(argv) == 0 {
		return nil, errors.New("the command scorer has no command; give the program and its arguments")
	}
	input, err := encodeAnswers(answers)
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	// There is room to echo every record with a long rationale, but not to print for ever.
	stdout := &bounded{room: 2*input.Len() + (16+len(answers))<<16, overflow: stop}
	var stderr tail
	cmd := exec.CommandContext(running, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, input, stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 2 * time.Second // a child that outlives the program may hold its pipes open

	var scores []float64
	switch err = cmd.Run(); {
	case ctx.Err() != nil:
		err = ctx.Err()
	case stdout.room < 0:
		err = errors.New("it printed far more than a score for each item; send anything else to standard error")
	case errors.Is(err, exec.ErrWaitDelay):
		_ = cmd.Cancel() // the group may be gone by now
		fallthrough
	case err == nil:
		scores, err = parseScores(stdout.text, answers)
	}
	if err != nil {
		return nil, fmt.Errorf("scorer %s: %w%s", argv[0], err, stderr.note())
	}
	return scores, nil
}

func encodeAnswers(answers []Answer) (*bytes.Buffer, error) {
	var input bytes.Buffer
	enc := json.NewEncoder(&input)
	enc.SetEscapeHTML(false)
	for _, a := range answers {
		err := enc.Encode(struct {
			ID       int             `json:"id"`
			Prompt   string          `json:"prompt"`
			Messages []Message       `json:"messages,omitempty"`
			Expected []string        `json:"expected"`
			Output   string          `json:"output"`
			Calls    json.RawMessage `json:"calls,omitempty"`
		}{a.Index, a.Prompt, a.Messages, append([]string{}, a.Expected...), a.Output, json.RawMessage(a.Calls)})
		if err != nil {
			return nil, err
		}
	}
	return &input, nil
}

func parseScores(printed []byte, answers []Answer) ([]float64, error) {
	waiting := map[string][]int{} // by id, the positions that have no score yet
	for i, a := range answers {
		id := strconv.Itoa(a.Index)
		waiting[id] = append(waiting[id], i)
	}
	text, err := charset.Decode(printed)
	if err != nil {
		return nil, err
	}
	scores, n, number := make([]float64, len(answers)), 0, 0
	for line := range strings.Lines(string(text)) {
		number++
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		id, score, err := parseScore(line)
		if id == "" && n < len(answers) {
			id = strconv.Itoa(answers[n].Index)
		}
		switch {
		case err != nil:
		case n == len(answers):
			err = fmt.Errorf("is one more than the %d items; print one score for each", n)
		case len(waiting[id]) == 0:
			err = fmt.Errorf("scores id %s, which was not sent or has a score already", id)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d of its output, %s, %w", number, tabular.Excerpt(line), err)
		}
		scores[waiting[id][0]], waiting[id] = score, waiting[id][1:]
		n++
	}
	if n < len(answers) {
		return nil, fmt.Errorf("its output ends after line %d, with %d scores for %d items; print one for each", number, n, len(answers))
	}
	return scores, nil
}

func parseScore(line string) (id string, score float64, err error) {
	if strings.HasPrefix(line, "{") && gjson.Valid(line) {
		id, line = literal(gjson.Get(line, "id")), gjson.Get(line, "score").Raw
	}
	score, isBool := truth(line)
	if !isBool {
		if score, err = strconv.ParseFloat(line, 64); err != nil {
			return "", 0, errors.New(`is not a score; print a number, true, false or {"score": 0.5}, and send anything else to standard error`)
		}
	}
	return id, score, checkScore(score)
}

func truth(text string) (score float64, isBool bool) {
	if strings.EqualFold(text, "true") {
		return 1, true
	}
	return 0, strings.EqualFold(text, "false")
}

func checkScore(score float64) error {
	if score >= 0 && score <= 1 {
		return nil
	}
	return errors.New("is not a score from 0 to 1; divide by the top of the scale")
}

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
