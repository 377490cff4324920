// Package deploy brings up what a cell is measured on, and does to it everything but generate load.
// A Launcher makes a Deployment out of Members; one server is a deployment of one member.
package deploy

import (
	"context"

	"assay/internal/lib/secret"
	"assay/internal/spec"
)

// Launcher is one way of bringing a cell's deployment up.
type Launcher interface {
	// Launch returns once every member is ready, and has generated nothing. If it fails, it leaves nothing running.
	// What it starts writes to logs, which the caller closes, so that they outlast a failure.
	Launch(ctx context.Context, c *spec.Cell, site *Site, logs *Logs) (*Deployment, error)
}

// For picks the cell's launcher.
func For(c *spec.Cell) Launcher {
	switch {
	case c.Attached():
		return attach{}
	default:
		return processes{}
	}
}

// Site is this machine, as all the launches of one cell see it.
type Site struct {
	Experiment *spec.Experiment
	// Program is what "{assay}" stands for in an engine's command.
	Program string
	// Checkpoint is the SHA-256 of the cell's local checkpoint, if it has one.
	Checkpoint string
	Secrets    *secret.Set
	// Doing shows what a launch is busy with, and Say prints a line about it.
	Doing, Say func(string)
	// EarlierCards has the UUIDs of the cards that the cell's recorded trials ran on, if there are any.
	EarlierCards func(context.Context) ([]string, error)

	// These are by a member's name: its cards, and what has shown it to be a router.
	shares  map[string]*Share
	routers map[string]string
}

// Inherit has later launches use the cards of a deployment that another cell launched.
func (s *Site) Inherit(d *Deployment) {
	s.shares = map[string]*Share{}
	for _, m := range d.Launched() {
		s.shares[m.Name] = m.Cards
	}
}
