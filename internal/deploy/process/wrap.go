package process

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Wrap is a command that goes before a server's: a container runtime's, or any other, such as numactl.
type Wrap struct {
	Args []string
	// Whole says that the server's command names its own program and binds to loopback,
	// so it needs the host's network and none of the image's entrypoint.
	Whole bool
	// Files are absolute paths that the server must find where the host has them.
	Files []string
}

var (
	// These hand the container to a daemon or a monitor, so it outlives the client.
	daemonRuntimes = []string{"docker", "podman", "nerdctl"}
	// These keep it among their own descendants.
	childRuntimes = []string{"apptainer", "singularity"}

	detaching  = regexp.MustCompile(`^(-[it]*d[it]*|--detach(=true)?|--(name|restart)(=.*)?)$`)
	publishing = regexp.MustCompile(`^(-p([0-9{=].*)?|-P|--publish.*)$`)
)

// runtime finds the container runtime's name, its place in Args, and that of its verb. The last is -1 for a verb that we cannot clean up after.
func (w Wrap) runtime() (name string, program, verb int) {
	for i, arg := range w.Args {
		name = filepath.Base(arg)
		verbs := []string{"run"}
		if slices.Contains(childRuntimes, name) {
			verbs = append(verbs, "exec")
		} else if !slices.Contains(daemonRuntimes, name) {
			continue
		}
		for k := i + 1; k < len(w.Args) && !slices.Contains([]string{"compose", "instance"}, w.Args[k]); k++ {
			if slices.Contains(verbs, w.Args[k]) {
				return name, i, k
			}
		}
		return name, i, -1
	}
	return "", -1, -1
}

// Container reports whether the server sees a file system of its own.
func (w Wrap) Container() bool {
	name, _, _ := w.runtime()
	return name != ""
}

// Detached reports whether the server is no descendant of the launched process, which is then only a client.
func (w Wrap) Detached() bool {
	name, _, _ := w.runtime()
	return slices.Contains(daemonRuntimes, name)
}

// network says whether the options choose a network or publish ports, and whether that cuts the container off from our loopback.
func network(options []string) (chosen, apart bool) {
	for i, option := range options {
		if name, value, joined := strings.Cut(option, "="); name == "--network" || name == "--net" {
			if !joined && i+1 < len(options) {
				value = options[i+1]
			}
			return true, value != "host"
		}
	}
	published := slices.ContainsFunc(options, publishing.MatchString)
	return published, published
}

// Check refuses a wrap whose container could be left behind, or could not be reached.
func (w Wrap) Check() error {
	name, program, verb := w.runtime()
	switch {
	case name == "":
		return nil
	case verb < 0 && w.Detached():
		return fmt.Errorf("only `%s run` makes a container that can be removed afterwards; use that, or start the server yourself and give its url", name)
	case verb < 0:
		return fmt.Errorf("only `%[1]s exec` and `%[1]s run` end with the run; use one of them, or start the server yourself and give its url", name)
	}
	before, options := w.Args[:program], w.Args[verb+1:]
	if slices.ContainsFunc(before, func(arg string) bool { return filepath.Base(arg) == "sudo" }) && !slices.Contains(before, "-E") && !slices.Contains(before, "--preserve-env") {
		return errors.New(`sudo would drop the server's variables; write "sudo", "-E"`)
	}
	if !w.Detached() {
		return nil
	}
	if i := slices.IndexFunc(options, detaching.MatchString); i >= 0 {
		return fmt.Errorf("the container is named, watched and removed for you; leave out %s", options[i])
	}
	if _, apart := network(options); apart && w.Whole {
		return errors.New("the engine binds to 127.0.0.1, which only host networking can reach; leave out --publish and --network, or give a command that binds to 0.0.0.0")
	}
	return nil
}

// Around returns the spec that runs the server of spec under the wrap, which has passed Check.
func (w Wrap) Around(spec Spec) Spec {
	name, _, verb := w.runtime()
	var options []string
	switch {
	case verb < 0:
	case w.Detached():
		container := "assay-" + strings.ToLower(rand.Text()[:12])
		options = []string{"--rm", "--name", container}
		if chosen, _ := network(w.Args[verb+1:]); !chosen {
			options = append(options, "--network", "host")
		}
		if w.Whole {
			options = append(options, "--entrypoint=")
		}
		// The client reads each value from its own environment, which keeps it out of the process list.
		for _, entry := range spec.Env {
			variable, _, _ := strings.Cut(entry, "=")
			options = append(options, "--env", variable)
		}
		for _, file := range w.Files {
			options = append(options, "--volume", file+":"+file+":ro")
		}
		spec.Cleanup = slices.Concat(w.Args[:verb], []string{"rm", "--force", container})
	default:
		// The prefix wins over the image's own variables, and over --cleanenv.
		spec.Env = slices.Clone(spec.Env)
		for i, entry := range spec.Env {
			spec.Env[i] = strings.ToUpper(name) + "ENV_" + entry
		}
		for _, file := range w.Files {
			options = append(options, "--bind", file+":"+file+":ro")
		}
	}
	if verb < 0 {
		verb = len(w.Args) - 1
	}
	spec.Args = slices.Concat(w.Args[:verb+1], options, w.Args[verb+1:], spec.Args)
	return spec
}
