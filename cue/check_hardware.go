package cue

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"assay/internal/batch/kubernetes"
	"assay/internal/batch/slurm"
	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/words"
	"assay/internal/spec"
)

func (c *checker) slurm(cell *spec.Cell) {
	for _, name := range slices.Sorted(maps.Keys(cell.Hardware.Slurm)) {
		if err := slurm.CheckOption(name, cell.Hardware.Slurm[name]); err != nil {
			c.refuse(cell.Path("hardware", "slurm", name), "%v", err)
		}
	}
}

func (c *checker) kubernetes(cell *spec.Cell) {
	k, field := cell.Hardware.Kubernetes, func(name ...string) []string { return append(cell.Path("hardware", "kubernetes"), name...) }
	if k == nil {
		return
	}
	if cell.Hardware.Slurm != nil {
		c.refuse(field(), "cannot go with slurm; give each cluster a hardware entry of its own")
	}
	if patience, err := time.ParseDuration(k.Patience); err == nil {
		c.positive(&spec.Duration{Duration: patience}, field("patience")...)
	}
	for _, mount := range slices.Sorted(maps.Keys(k.Mounts)) {
		if !strings.HasPrefix(mount, "/") || len(k.Mounts[mount]) != 1 {
			c.refuse(field("mounts", mount), `needs an absolute path and one kind of volume, as in "/models": persistentVolumeClaim: claimName: "models"`)
		}
	}
	kubernetes.CheckOverlay(k.Pod, func(name, why string) { c.refuse(field("pod", name), "%s", why) })
}

func (c *checker) power(cell *spec.Cell) {
	p, field := cell.Hardware.Power, func(name ...string) []string { return append(cell.Path("hardware", "power"), name...) }
	if p == nil {
		return
	}
	if (p.Command != nil) == (p.Log != "") {
		c.refuse(field(), "needs exactly one of command and log")
		return
	}
	forLog := map[string]bool{
		"columns": p.Columns != nil, "encoding": p.Encoding != "", "timeUnit": p.TimeUnit != "", "timeZone": p.TimeZone != "",
		"unit": p.Unit != "", "lag": p.Lag != nil,
	}
	for _, name := range slices.Sorted(maps.Keys(forLog)) {
		if forLog[name] && p.Command != nil {
			c.refuse(field(name), "only goes with log")
		}
	}
	if _, err := time.LoadLocation(p.TimeZone); err != nil {
		c.refuse(field("timeZone"), `%q is not a time zone that this machine knows; write one such as "UTC" or "Europe/Paris"`, p.TimeZone)
	}
	c.encoding(p.Encoding, field("encoding"))
	c.positive(p.Lag, field("lag")...)
}

func (c *checker) price(cell *spec.Cell) {
	p := cell.Hardware.Price
	if p == nil {
		return
	}
	path, perToken := cell.Path("hardware", "price"), p.PerMillionInput != nil || p.PerMillionOutput != nil || p.PerMillionCachedInput != nil
	switch bases := slices.DeleteFunc([]bool{p.PerHour != nil, p.Owned != nil, perToken}, func(set bool) bool { return !set }); {
	case len(bases) != 1:
		c.refuse(path, "needs exactly one basis: perHour, owned, or perMillionInput with perMillionOutput")
	case perToken && (p.PerMillionInput == nil || p.PerMillionOutput == nil && !cell.Embeds()):
		c.refuse(path, "needs both perMillionInput and perMillionOutput; write 0 for one that is free")
	case p.Owned != nil && (p.Owned.PowerKW == nil) != (p.Owned.PerKWh == nil):
		c.refuse(append(path, "owned"), "needs both powerKW and perKWh, or neither")
	}
}

func (c *checker) oneCurrency() {
	currency := ""
	for _, cell := range c.Cells {
		p := cell.Hardware.Price
		if p == nil {
			if c.Budget.Money != nil {
				c.refuse(at("budget", "money"), "cannot be kept: hardware %q has no price", cell.Hardware.Name)
			}
			continue
		}
		if currency = cmp.Or(currency, p.Currency); p.Currency != currency {
			c.refuse(cell.Path("hardware", "price", "currency"), "is %s, but another price is in %s; convert them to one currency", p.Currency, currency)
		}
	}
}

// cards refuses a server that picks more or fewer cards than its hardware is priced for.
func (c *checker) cards(cell *spec.Cell) {
	if cell.Attached() || cell.Engine.Simulated {
		return
	}
	s, need := cell.Serving, gpu.Need{Accelerator: cell.Hardware.Accelerator, Count: int(cell.Hardware.Count)}
	count, picks := gpu.Named(slices.Concat(s.Wrap, s.Command))
	path := cell.Path("serving", "command")
	if _, inWrap := gpu.Named(s.Wrap); inWrap {
		path = cell.Path("serving", "wrap")
	}
	if value, set := s.Env[gpu.VisibleVariable]; set {
		count, picks, path = len(gpu.Entries(value)), true, cell.Path("serving", "env", gpu.VisibleVariable)
	} else if value, set := cell.Engine.Env[gpu.VisibleVariable]; set {
		count, picks, path = len(gpu.Entries(value)), true, at("engines", s.Engine, "env", gpu.VisibleVariable)
	}
	// No card at all is how a server is kept on the CPU.
	if picks && count != need.Count && (count > 0 || need.Declared()) {
		c.refuse(path, "gives the server %s, but hardware %q has count: %d; correct one, or leave the choice of cards to assay",
			words.Plural(count, "card"), cell.Hardware.Name, need.Count)
	}
}
