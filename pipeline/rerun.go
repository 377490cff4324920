package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/pipeline/internal/dispatch"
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
	e, err := experimentOf(stored, func(label string) (string, bool) {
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
	r := newRunner(e, o)
	r.stored = stored
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, secretPrefix) {
			r.secrets.Add(strings.TrimPrefix(name, secretPrefix), value)
		}
	}
	if powers := powersOf(r.selection); powers != nil && !o.Trust {
		return nil, r.refuse(fmt.Errorf("this stored experiment would:\n  %s\nif you trust where it came from, run it with --trust", strings.Join(powers, "\n  ")))
	}
	if o.Only == nil && !o.Resume {
		r.options.Only = append([]string{}, stored.Info.Stages...)
	}
	if o.Cells == "" && !o.Resume {
		if err := r.pickCellsOf(stored); err != nil {
			return nil, r.refuse(err)
		}
	}
	return r.run(ctx, store)
}

// powersOf lists what the experiment could do to this machine or to others.
func powersOf(all selection) []string {
	var powers []string
	for _, c := range all.experiment.Cells {
		s := c.Serving
		if u, err := url.Parse(s.URL); c.Attached() && err == nil && !dispatch.OnLoopback(s.URL) {
			powers = append(powers, "send load to "+u.Host)
		}
		for _, address := range s.ReplicaURLs {
			if u, err := url.Parse(address); err == nil && !dispatch.OnLoopback(address) {
				powers = append(powers, "ask "+u.Host+" for its facts and readings")
			}
		}
		if scheduler := all.schedulerOf(c); scheduler != nil {
			options, _ := json.Marshal(scheduler.Options(&c.Hardware))
			powers = append(powers, fmt.Sprintf("submit %s jobs with %s", scheduler.Dialect().Name, options))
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
		for _, own := range c.Launches() {
			s := own.Serving
			if command, env := own.Launch(); s.Engine != "sim" || s.Command != nil || s.Wrap != nil || env != nil || own.Engine.Setup != nil {
				powers = append(powers, fmt.Sprintf("run %q", slices.Concat(env, s.Wrap, command)))
			}
		}
	}
	for _, q := range all.experiment.Stages.Quality {
		if q.Command != nil {
			powers = append(powers, fmt.Sprintf("run %q", q.Command))
		}
	}
	slices.Sort(powers)
	return slices.Compact(powers)
}
