package deploy

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"assay/internal/spec"
)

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
