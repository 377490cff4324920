package deploy

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"assay/internal/deploy/process"
	"assay/internal/spec"
)

// oneProcess starts the cell's server on this machine.
type oneProcess struct{}

func (oneProcess) Launch(ctx context.Context, c *spec.Cell, site *Site, logs *Logs) (*Deployment, error) {
	m, err := site.StartServer(ctx, c, "", logs)
	if err != nil {
		return nil, err
	}
	return New(c, m), nil
}

// StartServer runs the cell's command on a free port, and returns once that server is ready and
// has the cell's checkpoint. If it fails, the server is gone.
//
// The server gets all the cards that c declares, so each of several needs a cell that pins its own
// share. Several may be started at once.
func (s *Site) StartServer(ctx context.Context, c *spec.Cell, name string, logs *Logs) (*Member, error) {
	s.Doing("starting " + cmp.Or(name, "the server"))
	port, err := process.FreePort()
	if err != nil {
		return nil, err
	}
	port2, err := process.FreePort(port)
	if err != nil {
		return nil, err
	}
	m, err := s.newServer(c, name, "http://127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return nil, err
	}
	var command, env []string
	m.Wrap, command, env = s.commandLine(c, port, port2)
	if m.Cards, err = s.grant(ctx, c, name, slices.Concat(m.Wrap.Args, command), env); err != nil {
		return nil, err
	}
	if m.Log, err = logs.Open(c.Engine); err != nil {
		return nil, err
	}
	wrapped := m.Wrap.Around(process.Spec{Args: command, Env: append(env, m.Cards.Env...), Dir: s.Experiment.Dir, Log: m.Log})
	m.Command = wrapped.Args
	if m.Process, err = process.Start(wrapped); err != nil {
		return nil, err
	}
	if err = m.awaitReady(ctx, c); err == nil {
		err = s.importCheckpoint(ctx, c, m)
	}
	if err != nil {
		m.Process.Stop()
		return nil, err
	}
	return m, nil
}

// commandLine fills in the placeholders.
func (s *Site) commandLine(c *spec.Cell, port, port2 int) (wrap process.Wrap, command, env []string) {
	command, env = c.Launch()
	wrap = process.Wrap{Args: slices.Clone(c.Serving.Wrap), Whole: c.Serving.Command == nil}
	files := map[string]string{"{assay}": s.Program, "{path}": c.Checkpoint.Path}
	for _, placeholder := range []string{"{assay}", "{path}"} {
		if wrap.Container() && files[placeholder] != "" && strings.Contains(strings.Join(slices.Concat(command, env), " "), placeholder) {
			// A container has a working directory of its own.
			files[placeholder], _ = filepath.Abs(s.Experiment.Path(files[placeholder]))
			wrap.Files = append(wrap.Files, files[placeholder])
		}
	}
	fill := strings.NewReplacer("{port}", strconv.Itoa(port), "{port2}", strconv.Itoa(port2),
		"{assay}", files["{assay}"], "{path}", files["{path}"], "{repo}", c.Repo(), "{revision}", c.Revision(), "{format}", cmp.Or(c.Precision.Format, c.Precision.Name))
	for _, words := range [][]string{wrap.Args, command, env} {
		for i := range words {
			words[i] = fill.Replace(words[i])
		}
	}
	return wrap, command, env
}

// importedAs is the name that set-up gives the cell's checkpoint, or "" if the cell has no set-up.
// Somebody else's server is never written to.
func (s *Site) importedAs(c *spec.Cell) string {
	if c.Engine.Setup == nil || c.Checkpoint.Path == "" || c.Attached() {
		return ""
	}
	return strings.ReplaceAll(c.Engine.Setup.Model, "{sha256}", s.Checkpoint)
}

// importCheckpoint hands the checkpoint to a server that keeps a store of its own. It is no part of the time to become ready.
func (s *Site) importCheckpoint(ctx context.Context, c *spec.Cell, m *Member) error {
	name := s.importedAs(c)
	if name == "" || slices.Contains(m.Models(ctx, c.Engine.Routes.Models()), name) {
		return nil
	}
	s.Doing("importing the checkpoint")
	ctx, cancel := context.WithTimeout(ctx, c.Serving.StartTimeout.Duration)
	defer cancel()
	fill := strings.NewReplacer("{sha256}", s.Checkpoint, "{model}", name)
	for _, step := range c.Engine.Setup.Steps {
		var err error
		if route := fill.Replace(step.Route); step.Body == nil {
			err = upload(ctx, m, route, s.Experiment.Path(c.Checkpoint.Path))
		} else {
			body, _ := json.Marshal(step.Body)
			err = m.Deliver(ctx, route, "application/json", strings.NewReader(fill.Replace(string(body))))
		}
		if err != nil {
			return fmt.Errorf("cannot import %s: %w", c.Checkpoint.Path, err)
		}
	}
	return nil
}

func upload(ctx context.Context, to *Member, route, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return to.Deliver(ctx, route, "application/octet-stream", file)
}
