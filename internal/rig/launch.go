package rig

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/deploy/process"
)

func (b *Bench) launch(ctx context.Context, s *server, port int) error {
	c := b.Cell
	command, env := c.Launch()
	s.wrap = process.Wrap{Args: slices.Clone(c.Serving.Wrap), Whole: c.Serving.Command == nil}
	files := map[string]string{"{assay}": b.Program, "{path}": c.Checkpoint.Path}
	for _, placeholder := range []string{"{assay}", "{path}"} {
		if s.wrap.Container() && files[placeholder] != "" && strings.Contains(strings.Join(slices.Concat(command, env), " "), placeholder) {
			// A container has a working directory of its own.
			files[placeholder], _ = filepath.Abs(b.Experiment.Path(files[placeholder]))
			s.wrap.Files = append(s.wrap.Files, files[placeholder])
		}
	}
	fill := strings.NewReplacer("{port}", strconv.Itoa(port), "{assay}", files["{assay}"], "{path}", files["{path}"],
		"{repo}", cmp.Or(c.Checkpoint.Repo, c.Model.Repo), "{revision}", cmp.Or(c.Checkpoint.Revision, c.Model.Revision),
		"{format}", cmp.Or(c.Precision.Format, c.Precision.Name))
	for _, words := range [][]string{s.wrap.Args, command, env} {
		for i := range words {
			words[i] = fill.Replace(words[i])
		}
	}

	var err error
	if s.cards, err = b.grant(ctx, slices.Concat(s.wrap.Args, command), env); err != nil {
		return err
	}
	env = append(env, s.cards.Env...)

	file, err := b.Record.Log()
	if err != nil {
		return err
	}
	s.heard = newListener(c.Engine)
	s.logFile, s.log = file, b.Secrets.Log(io.MultiWriter(s.heard, file))
	spec := s.wrap.Around(process.Spec{Args: command, Env: env, Dir: b.Experiment.Dir, Log: s.log})
	s.command = spec.Args
	s.process, err = process.Start(spec)
	return err
}

// importedAs is the name that set-up gives the cell's checkpoint, or "" if the cell has no set-up.
// Somebody else's server is never written to.
func (b *Bench) importedAs() string {
	c := b.Cell
	if c.Engine.Setup == nil || c.Checkpoint.Path == "" || c.Attached() {
		return ""
	}
	return strings.ReplaceAll(c.Engine.Setup.Model, "{sha256}", b.Checkpoint)
}

// setUp hands the checkpoint to a server that keeps a store of its own. It is no part of the time to become ready.
func (b *Bench) setUp(ctx context.Context) error {
	c, name := b.Cell, b.importedAs()
	if name == "" {
		return nil
	}
	if models, _ := b.server.Get(ctx, c.Engine.Routes.Models()); slices.Contains(modelNames(gjson.GetBytes(models, modelsPath)), name) {
		return nil
	}
	b.Doing("importing the checkpoint")
	ctx, cancel := context.WithTimeout(ctx, c.Serving.StartTimeout.Duration)
	defer cancel()
	fill := strings.NewReplacer("{sha256}", b.Checkpoint, "{model}", name)
	for _, step := range c.Engine.Setup.Steps {
		var err error
		if route := fill.Replace(step.Route); step.Body == nil {
			err = b.upload(ctx, route)
		} else {
			body, _ := json.Marshal(step.Body)
			err = b.server.Deliver(ctx, route, "application/json", strings.NewReader(fill.Replace(string(body))))
		}
		if err != nil {
			return fmt.Errorf("cannot import %s: %w", c.Checkpoint.Path, err)
		}
	}
	return nil
}

func (b *Bench) upload(ctx context.Context, route string) error {
	file, err := os.Open(b.Experiment.Path(b.Cell.Checkpoint.Path))
	if err != nil {
		return err
	}
	defer file.Close()
	return b.server.Deliver(ctx, route, "application/octet-stream", file)
}
