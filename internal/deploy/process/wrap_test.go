package process

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const wrapVariable = "ASSAY_TEST_WRAP"

// fakeDocker puts testdata/bin/docker on PATH, and returns a count of its containers.
func fakeDocker(t *testing.T) (containers func() int) {
	t.Helper()
	needSetsid(t, "setsid")
	bin, _ := filepath.Abs("testdata/bin")
	dir := t.TempDir()
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("CONTAINERS", dir)
	return func() int {
		entries, _ := os.ReadDir(dir)
		return len(entries)
	}
}

func TestStopRemovesTheContainer(t *testing.T) {
	containers, log := fakeDocker(t), &testLog{}
	spec := Spec{Args: []string{"sh", "-c", `sleep 300 & echo $$ $! $GIVEN; wait`}, Env: []string{"GIVEN=77"}, Log: log}
	p, err := Start(Wrap{Args: []string{"docker", "run", "image"}}.Around(spec))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	logged := log.pids(t)
	if len(logged) != 3 || logged[2] != 77 {
		t.Fatalf("env did not reach the container: %q", log)
	}
	if members, _ := liveMembers(p.group.ids); slices.Contains(members, logged[0]) || containers() != 1 {
		t.Fatal("the container did not detach, so this test shows nothing")
	}
	if p.Stop(); containers() != 0 {
		t.Error("Stop returned with the container still there")
	}
	eventually(t, "the container to end", func() bool { return !slices.ContainsFunc(logged[:2], running) })
}

func TestKilledParentLeavesNoContainer(t *testing.T) {
	containers := fakeDocker(t)
	t.Setenv(wrapVariable, "docker run image")
	p := startParent(t, stubborn)
	pids := p.log.pids(t)
	if containers() != 1 {
		t.Fatal("no container was made")
	}
	p.kill(t, -p.cmd.Process.Pid)
	p.awaitDescendants(t)
	eventually(t, "the container to go", func() bool { return containers() == 0 && !slices.ContainsFunc(pids, running) })
}

func TestAround(t *testing.T) {
	name := regexp.MustCompile(`assay-\w{12}`)
	for _, c := range []struct {
		wrap               string
		whole              bool
		args, env, cleanup string
	}{
		{"", true, "serve", "KEY=v", ""},
		{"numactl -N 0", true, "numactl -N 0 serve", "KEY=v", ""},
		{"docker run --gpus all img", true,
			"docker run --rm --name N --network host --entrypoint= --env KEY --volume /m:/m:ro --gpus all img serve", "KEY=v", "docker rm --force N"},
		{"sudo -E /bin/podman --remote run -p 80:80 img", false,
			"sudo -E /bin/podman --remote run --rm --name N --env KEY --volume /m:/m:ro -p 80:80 img serve", "KEY=v", "sudo -E /bin/podman --remote rm --force N"},
		{"apptainer exec --nv a.sif", true, "apptainer exec --bind /m:/m:ro --nv a.sif serve", "APPTAINERENV_KEY=v", ""},
	} {
		w := Wrap{Args: strings.Fields(c.wrap), Whole: c.whole, Files: []string{"/m"}}
		spec := w.Around(Spec{Args: []string{"serve"}, Env: []string{"KEY=v"}})
		got := name.ReplaceAllString(strings.Join(slices.Concat(spec.Args, []string{"|"}, spec.Env, []string{"|"}, spec.Cleanup), " "), "N")
		if want := strings.TrimSpace(c.args + " | " + c.env + " | " + c.cleanup); got != want || w.Check() != nil {
			t.Errorf("%q (%v):\n got %s\nwant %s", c.wrap, w.Check(), got, want)
		}
	}
}

func TestCheckRefuses(t *testing.T) {
	for wrap, want := range map[string]string{
		"docker run -itd img":               "leave out -itd",
		"docker run --name=mine img":        "leave out --name",
		"docker run --restart always img":   "leave out --restart",
		"docker run -p {port}:{port} img":   "only host networking",
		"docker run --network bridge img":   "only host networking",
		"docker exec mine":                  "only `docker run`",
		"docker compose run web":            "only `docker run`",
		"apptainer instance run a.sif mine": "only `apptainer exec`",
		"sudo docker run img":               "sudo would drop",
	} {
		if err := (Wrap{Args: strings.Fields(wrap), Whole: true}).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", wrap, err, want)
		}
	}
}
