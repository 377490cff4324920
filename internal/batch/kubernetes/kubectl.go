package kubernetes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// callPatience leaves a credential plugin time to sign in.
const callPatience = 2 * time.Minute

var (
	// After any other failure the cluster may have the object, or may take it later.
	refused = regexp.MustCompile(`(?i)Error from server \((Forbidden|Invalid|BadRequest|NotFound|RequestEntityTooLarge)\)|\bis invalid\b|denied the request|ValidationError`)
	// kubectl logs each of its own retries before it says what went wrong.
	logLine = regexp.MustCompile(`(?m)^[IWE]\d{4} \d\d:\d\d:\d\d.*\n`)
)

// place is a namespace of a cluster. What is empty is left to kubectl.
type place struct{ context, namespace string }

func (p place) flags() (flags []string) {
	if p.context != "" {
		flags = append(flags, "--context="+p.context)
	}
	if p.namespace != "" {
		flags = append(flags, "--namespace="+p.namespace)
	}
	return flags
}

// resolve fills in what the kubeconfig says now. Inside a pod there may be none.
func (p place) resolve(ctx context.Context) (place, error) {
	out, err := p.kubectl(ctx, callPatience, nil, "config", "view", "--minify", `--output=jsonpath={.contexts[0].context.namespace} {.contexts[0].name}`)
	if err != nil && p.context == "" && strings.Contains(err.Error(), "current-context") {
		return p, nil
	}
	namespace, name, _ := strings.Cut(string(out), " ")
	return place{cmp.Or(p.context, name), cmp.Or(p.namespace, namespace, "default")}, err
}

func (p place) kubectl(ctx context.Context, patience time.Duration, input io.Reader, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "kubectl", append(p.flags(), args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, &stdout, &stderr
	// Ctrl-C is for us to act on, not for a command that is half-way through.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	if err := cmd.Run(); err != nil {
		return nil, errors.New(cmp.Or(strings.TrimSpace(logLine.ReplaceAllString(stderr.String(), "")), "kubectl: "+cmp.Or(ctx.Err(), err).Error()))
	}
	return stdout.Bytes(), nil
}

func get[T any](ctx context.Context, p place, args ...string) ([]*T, error) {
	out, err := p.kubectl(ctx, callPatience, nil, append([]string{"get", "--output=json"}, args...)...)
	if err != nil {
		return nil, err
	}
	var list struct{ Items []*T }
	if err := json.Unmarshal(out, &list); err != nil {
		return nil, fmt.Errorf("cannot read what kubectl printed: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(item *T) bool { return item == nil }), nil
}

// lastEvent is empty if there is none, or the user may not read them.
func (p place) lastEvent(ctx context.Context, uid string) (last event) {
	events, _ := get[event](ctx, p, "events", "--field-selector=involvedObject.uid="+uid)
	for _, e := range events {
		if !e.LastTimestamp.Before(last.LastTimestamp) {
			last = *e
		}
	}
	return last
}
