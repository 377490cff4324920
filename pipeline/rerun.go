package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/cue"
	"assay/internal/lib/secret"
	"assay/internal/record"
	"assay/internal/spec"
)

// secretPrefix starts the name of each variable that fills in a stored secret. An archive
// chooses the rest of the name, so it must not be able to name just any variable.
const secretPrefix = "ASSAY_SECRET_"

// Rerun measures again the experiment that a run or an archive stores, on the rows that it used.
// The run may be anyone's, so without Options.Trust it may only launch the simulator or reach this machine's loopback.
func Rerun(ctx context.Context, store *artifacts.Store, stored *artifacts.Run, o Options) (*artifacts.Run, error) {
	if err := stored.Verify(); err != nil {
		return nil, InputError{err}
	}
	e, err := storedExperiment(stored, func(label string) (string, bool) {
		value, ok := os.LookupEnv(secretPrefix + label)
		quoted, _ := json.Marshal(value)
		return string(quoted[1 : len(quoted)-1]), ok
	})
	if err == nil {
		e.Dir, err = os.Getwd()
	}
	if err != nil {
		return nil, InputError{err}
	}
	j := newJob(e, o)
	j.stored = stored
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, secretPrefix) {
			j.secrets.Add(strings.TrimPrefix(name, secretPrefix), value)
		}
	}
	if powers := j.powers(); powers != nil && !o.Trust {
		return nil, j.refuse(fmt.Errorf("this stored experiment would:\n  %s\nif you trust where it came from, run it with --trust", strings.Join(powers, "\n  ")))
	}
	if o.Only == nil && !o.Resume {
		j.Only = append([]string{}, stored.Info.Stages...)
	}
	if o.Cells == "" && !o.Resume {
		if err := j.sameCells(stored); err != nil {
			return nil, j.refuse(err)
		}
	}
	return j.run(ctx, store)
}

// powers lists what the experiment could do to this machine or to others.
func (j *job) powers() []string {
	var powers []string
	for _, c := range j.Experiment.Cells {
		s := c.Serving
		if u, err := url.Parse(s.URL); c.Attached() && err == nil && !onLoopback(s.URL) {
			powers = append(powers, "send load to "+u.Host)
		}
		if j.remote(c) {
			options, _ := json.Marshal(c.Hardware.Slurm)
			powers = append(powers, fmt.Sprintf("submit Slurm jobs with %s", options))
		}
		if s.APIKeyEnv != "" {
			powers = append(powers, "send the value of $"+s.APIKeyEnv+" to the server")
		}
		for _, name := range s.HeadersEnv {
			powers = append(powers, "send the value of $"+name+" to the server")
		}
		if s.TLS != nil && s.TLS.CertFile != "" {
			powers = append(powers, fmt.Sprintf("sign in to the server with the certificate %q", s.TLS.CertFile))
		}
		if p := c.Hardware.Power; p != nil && p.Command != nil {
			powers = append(powers, fmt.Sprintf("run %q", p.Command))
		} else if p != nil {
			powers = append(powers, fmt.Sprintf("read the meter's log %q", p.Log))
		}
		// An experiment can add to the library's engines, the simulator too.
		if command, env := c.Launch(); !c.Attached() && (s.Engine != "sim" || s.Command != nil || s.Wrap != nil || env != nil || c.Engine.Setup != nil) {
			powers = append(powers, fmt.Sprintf("run %q", slices.Concat(env, s.Wrap, command)))
		}
	}
	for _, q := range j.Stages.Quality {
		if q.Command != nil {
			powers = append(powers, fmt.Sprintf("run %q", q.Command))
		}
	}
	slices.Sort(powers)
	return slices.Compact(powers)
}

// anySecret stands in for every secret where none is used: a changed secret changes no measurement.
func anySecret(string) (string, bool) { return "redacted", true }

func keepsExperiment(run *artifacts.Run) error {
	if slices.Contains(run.Info.Stages, importStage) {
		return fmt.Errorf("run %s was imported, so it keeps no experiment; for another SLO or price, run `assay import` on its files again", run.Info.RunID)
	}
	return nil
}

// storedExperiment reads the experiment that a run keeps, with its secrets from fill.
func storedExperiment(run *artifacts.Run, fill lookup) (*spec.Experiment, error) {
	if err := keepsExperiment(run); err != nil {
		return nil, err
	}
	var kept record.Originals
	if err := run.Originals(&kept); err != nil {
		return nil, err
	}
	text, missing := secret.Restore(string(kept.Resolved), fill)
	if missing != nil {
		return nil, fmt.Errorf("secrets were left out of the stored experiment; give them in %s%s", secretPrefix, strings.Join(missing, ", "+secretPrefix))
	}
	return parse([]byte(text))
}

func parse(resolved []byte) (*spec.Experiment, error) {
	e, err := cue.Parse("resolved.json", resolved)
	if err != nil {
		return nil, err
	}
	return spec.Open(e), nil
}

func onLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}
