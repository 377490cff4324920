package cue

import (
	"fmt"
	"strings"
	"testing"

	"assay/internal/spec"
)

func withDeployment(t *testing.T, serving, hardware string) {
	t.Helper()
	if !strings.Contains(serving, "engine:") {
		serving += `, engine: "vllm"`
	}
	inFolder(t, "e.cue", strings.Replace(small, `{engine: "sim"}`, "{"+serving+"}", 1)+"matrix: hardware: h: {"+hardware+"}")
}

func TestWhatADeploymentRefuses(t *testing.T) {
	const pair, live = `roles: {prefill: {}, decode: {}}`, `url: "http://r:1", `
	for _, c := range []struct{ serving, hardware, want string }{
		{`replicas: 3`, `count: 8`, `s.replicas: 3 servers cannot share 8 cards of hardware "h" evenly`},
		{`replicas: 2`, `accelerator: "H100"`, `2 servers cannot share 1 card`},
		{`replicas: 65`, ``, `the limit is 64`},
		{`replicas: 4, flags: {"-tp": 2, "-pp": 2}`, `count: 8`, `-pp 2 with -tp 2 takes 4 cards, but each replica server's share of hardware "h" is 2`},
		{`replicas: 2, wrap: ["docker", "run", "--gpus", "2", "i"]`, `count: 2`, `wrap: picks cards, so every server would get the same ones`},
		{pair, ``, `roles: need a router`},
		{pair + `, router: name: "sglang-router"`, ``, `as sglang does, and engine "vllm" takes them as vllm does`},
		{pair + `, engine: "tgi", router: name: "vllm-router"`, ``, `engine "tgi" has no settings for roles`},
		{pair + `, router: command: ["r", "{port}", "{prefill}"]`, ``, `lacks "{decode}"`},
		{`router: name: "nginx"`, ``, `"nginx" is not one of `},
		{`router: {}`, ``, `needs exactly one of name and command`},
		{`router: {name: "vllm-router", affinity: true, flags: "--policy": "random"}`, ``, `is set by affinity`},
		{`router: name: "sglang-router", api: "messages"`, ``, `router "sglang-router" has no route for "messages"`},
		{`router: name: "sglang-router", api: "responses", forceLength: true`, ``, `drops the field that forces the output length`},
		{`replicaUrls: ["http://a:1"]`, ``, `give that router's url too`},
		{live + `replicas: 2`, ``, `list the servers in replicaUrls`},
		{live + `replicaUrls: ["http://a:1", "http://A:1/v1"]`, ``, `number 2 repeats`},
		{live + `replicaUrls: ["u:hunter2@a"]`, ``, `number 1 is not an HTTP address`},
		{`replicas: 1`, `slurm: nodes: 2`, `1 server cannot use the 2 nodes`},
		{`replicas: 2, command: ["s", "{port}"]`, `slurm: {nodes: 2}`, `needs "{host}"`},
		{`replicas: 2`, `count: 16, slurm: {nodes: 2, gpus: 16}`, `use "gpus-per-node"`},
	} {
		withDeployment(t, c.serving, c.hardware)
		_, err := Load("e.cue")
		if got := strings.Join(strings.Fields(fmt.Sprint(err)), " "); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: %v, want %q", c.serving, err, c.want)
		}
	}
}

func TestRolesTakeTheEnginesSettingsBelowTheExperiments(t *testing.T) {
	withDeployment(t, `flags: "--a": 1, router: name: "vllm-router"
		roles: {prefill: flags: "--a": 2, decode: {flags: "--kv-transfer-config": "own", env: VLLM_NIXL_SIDE_CHANNEL_HOST: "h"}}`, `slurm: nodes: 2`)
	launches := mustLoad(t, "e.cue").Cells[0].Launches()
	for i, want := range [][]string{
		{"--host {host}", "--a 2", "kv_producer", "CHANNEL_HOST={host}", "CHANNEL_PORT={port2}"},
		{"--a 1", "--kv-transfer-config own", "CHANNEL_HOST=h"},
		{"vllm-router --host 127.0.0.1", "--vllm-pd-disaggregation", "--disable-retries"},
	} {
		got := fmt.Sprint(launches[i].Launch())
		for _, part := range want {
			if !strings.Contains(got, part) || strings.Count(got, "--kv-transfer-config") > 1 {
				t.Errorf("%s lacks %s", got, part)
			}
		}
	}
}

// Without a salt, each trial's prompts open with a mark of their own.
func TestNoSaltIsReliedOnThatARouterMayDrop(t *testing.T) {
	inFolder(t, "e.cue", small+`matrix: serving: {
		a: {engine: "vllm", router: name: "vllm-router"}
		b: {engine: "vllm", router: name: "sglang-router"}
		c: {engine: "vllm", router: name: "sglang-router", api: "completions"}
		d: {engine: "vllm", url: "http://r:1", replicaUrls: ["http://a:1"]}
		e: {engine: "vllm", url: "http://r:2", replicaUrls: ["http://a:2"], router: name: "vllm-router"}
	}`)
	cells := map[string]*spec.Cell{}
	for _, c := range mustLoad(t, "e.cue").Cells {
		cells[c.Serving.Name] = c
	}
	for name, want := range map[string]string{"a": "cache_salt", "b": "", "c": "cache_salt", "d": "", "e": "cache_salt"} {
		if salt, _ := cells[name].CacheFields(); salt != want || !cells[name].Forced() {
			t.Errorf("%s: salt %q, forced %v", name, salt, cells[name].Forced())
		}
	}
}
