package pipeline

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"assay/internal/batch"
	"assay/internal/spec"
	"assay/pipeline/internal/inputs"
)

// The job of a batch.Remote has only the variables that it is given, and only the files that its hardware mounts.

// storeKey is the variable without which storeVariables give a job no way into the store.
const storeKey = "AWS_ACCESS_KEY_ID"

var storeVariables = []string{
	storeKey, "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
	"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_EC2_METADATA_DISABLED",
}

// hasOwnCredentials reports whether the cell's job gets none of ours.
func (s *selection) hasOwnCredentials(c *spec.Cell) bool {
	remote := s.remoteOf(c)
	return remote != nil && !remote.CopiesCredentials(&c.Hardware)
}

// remoteEnv has the variables of ours that each such job needs, by cell.
func (r *runner) remoteEnv() map[string][]string {
	env := map[string][]string{}
	for _, c := range r.cells {
		if r.remoteOf(c) == nil || r.hasOwnCredentials(c) {
			continue
		}
		names := append(slices.Sorted(maps.Values(c.Serving.HeadersEnv)), c.Serving.APIKeyEnv)
		if r.store != nil && !r.store.IsFolder() {
			names = append(names, storeVariables...)
		}
		for _, name := range names {
			if value := os.Getenv(name); value != "" {
				env[c.Name] = append(env[c.Name], name+"="+value)
			}
		}
	}
	return env
}

// remote refuses a cell whose job would lack something.
func (p *preflight) remote(c *spec.Cell, remote batch.Remote) {
	name := remote.Dialect().Field
	field := c.Path("hardware", name)
	if runtime.GOOS != "linux" && remote.Options(&c.Hardware)["program"] == nil {
		p.add(field, "this assay is built for %s, so it cannot be copied to a node; put one for Linux in the image, and set %s.program", runtime.GOOS, name)
	}
	switch {
	case p.store == nil:
	case p.store.IsFolder() && !p.sees(c, p.store.Location(".")):
		p.add(field, "its jobs cannot reach the store %s; use --store s3://BUCKET/PREFIX, or add the volume that holds it to %s.mounts, at the same path",
			p.store.Location("."), name)
	case !p.store.IsFolder() && !p.hasOwnCredentials(c) && os.Getenv(storeKey) == "":
		p.add(field, "its jobs need keys to the store, and %s is not set; export the keys, or give the jobs their own and set %s.copyCredentials: false", storeKey, name)
	}
	if p.sees(c, p.experiment.Dir) {
		return
	}
	paths := append(inputs.Scripts(p.experiment, c), c.Checkpoint.Path)
	if tls := c.Serving.TLS; tls != nil {
		paths = append(paths, tls.CAFile, tls.CertFile, tls.KeyFile)
	}
	if meter := c.Hardware.Power; meter != nil {
		paths = append(paths, meter.Log)
	}
	for _, path := range paths {
		if path != "" && !filepath.IsAbs(path) {
			p.add(field, "its jobs do not see the experiment's folder, and so not %s; give that file's absolute path in the image, or add the volume that holds the folder to %s.mounts", path, name)
		}
	}
}
