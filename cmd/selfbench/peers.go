package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"assay/internal/importer"
)

// peer is another load generator. Its name is that of its package on PyPI, its command and its venv.
type peer struct {
	name, version string
	torch         bool
	// arguments leave the tool its own choice of workers, and turn off what would cost it CPU for nothing.
	arguments func(j job, dir, tokenizer string) ([]string, error)
	ttfts     func(ctx context.Context, dir string) ([]float64, error)
}

var peers = []peer{
	{"aiperf", "0.13.0", false, aiperfArguments, imported("aiperf", "out/profile_export.jsonl")},
	{"guidellm", "0.8.1", true, guideLLMArguments, imported("guidellm", "out.json")},
	{"inference-perf", "0.7.0", false, inferencePerfArguments, inferencePerfTTFTs},
	{"vllm", "0.35.0", true, vllmArguments, imported("vllm", "out.json")},
}

func split(format string, args ...any) []string { return strings.Fields(fmt.Sprintf(format, args...)) }

func aiperfArguments(j job, _, tokenizer string) ([]string, error) {
	return append(split(`profile --model %s --url %s --endpoint-type chat --streaming --concurrency %d --request-count %d
		--isl %d --osl %d --use-server-token-count --no-gpu-telemetry --no-server-metrics --ui none --artifact-dir out`,
		model, j.url, j.streams, j.requests, j.input, j.output), "--tokenizer", tokenizer), nil
}

func guideLLMArguments(j job, _, tokenizer string) ([]string, error) {
	return append(split(`run --backend kind=openai_http,target=%s --profile kind=concurrent,streams=%d --constraint kind=max_requests,count=%d
		--data kind=synthetic_text,prompt_tokens=%d,output_tokens=%d --output kind=json,path=out.json --disable-console-interactive`,
		j.url, j.streams, j.requests, j.input, j.output), "--tokenizer", "kind=hf_auto,model="+tokenizer), nil
}

func vllmArguments(j job, _, tokenizer string) ([]string, error) {
	return append(split(`bench serve --model %s --base-url %s --backend openai-chat --endpoint /v1/chat/completions
		--max-concurrency %d --num-prompts %d --dataset-name random --random-input-len %d --random-output-len %d
		--disable-tqdm --save-result --save-detailed --result-filename out.json`,
		model, j.url, j.streams, j.requests, j.input, j.output), "--tokenizer", tokenizer), nil
}

// inferencePerfArguments take the completions route, the only one for which it makes prompts of a given length.
func inferencePerfArguments(j job, dir, tokenizer string) ([]string, error) {
	exactly := func(n int) object {
		return object{"min": n, "max": n, "mean": n, "std_dev": 0, "total_count": j.requests}
	}
	return []string{"--config_file", "config.yml"}, writeJSON(filepath.Join(dir, "config.yml"), object{
		"api":       object{"type": "completion", "streaming": true},
		"server":    object{"type": "vllm", "model_name": model, "base_url": j.url},
		"tokenizer": object{"pretrained_model_name_or_path": tokenizer},
		"data":      object{"type": "random", "input_distribution": exactly(j.input), "output_distribution": exactly(j.output)},
		"load":      object{"type": "concurrent", "stages": []object{{"num_requests": j.requests, "concurrency_level": j.streams}}},
		"storage":   object{"local_storage": object{"path": "out"}},
		"report": object{"request_lifecycle": object{
			"per_stage": false, "per_adapter": false, "per_request": true, "use_server_output_tokens": true,
			"per_request_fields": object{"request": false, "response": false, "info": false, "computed_metrics": true},
		}},
	})
}

// imported times a request from the tool's own start of it, as the tool's report does.
func imported(format, file string) func(context.Context, string) ([]float64, error) {
	return func(_ context.Context, dir string) (ttfts []float64, _ error) {
		benchmarks, err := importer.Read(format, filepath.Join(dir, file), importer.Options{})
		if err != nil {
			return nil, err
		}
		for _, r := range benchmarks[0].Requests {
			if r.Outcome == "ok" && r.FirstTokenNS != nil && r.SentNS != nil {
				ttfts = append(ttfts, float64(*r.FirstTokenNS-*r.SentNS)/1e6)
			}
		}
		return ttfts, nil
	}
}

func inferencePerfTTFTs(_ context.Context, dir string) (ttfts []float64, _ error) {
	type request struct {
		Start   float64 `json:"start_time"`
		Metrics struct {
			TTFT *float64 `json:"time_to_first_token"`
		} `json:"computed_metrics"`
	}
	text, err := os.ReadFile(filepath.Join(dir, "out", "per_request_lifecycle_metrics.json"))
	if err != nil {
		return nil, err
	}
	var requests []request
	if err := json.Unmarshal(text, &requests); err != nil {
		return nil, err
	}
	slices.SortFunc(requests, func(a, b request) int { return cmp.Compare(a.Start, b.Start) })
	for _, r := range requests {
		if r.Metrics.TTFT != nil {
			ttfts = append(ttfts, *r.Metrics.TTFT*1000)
		}
	}
	return ttfts, nil
}

const (
	installLimit = 20 * time.Minute
	uvPackage    = "uv==0.13.15"
)

// prepareScript fetches the tokenizer once, so that a peer can run offline, and prints the peer's version.
const prepareScript = `import importlib.metadata, os, sys
package, folder = sys.argv[1:]
if not os.path.exists(folder + "/tokenizer.json"):
    import transformers
    transformers.AutoTokenizer.from_pretrained("openai-community/gpt2").save_pretrained(folder)
print(importlib.metadata.version(package))`

// PyPI's torch brings gigabytes of CUDA, so it comes from conda-forge, and with it a Python that all peers accept.
var condaPackages = []string{"python=3.12", "pytorch-cpu=2.13.0"}

// excludedPackages is torch, and what vLLM needs only in order to serve.
var excludedPackages = strings.Fields(`torch torchaudio torchvision torchcodec triton numba opencv-python-headless pynvvideocodec
	flashinfer-python tilelang nvidia-cudnn-frontend nvidia-cutlass-dsl fastsafetensors instanttensor
	quack-kernels tokenspeed-mla humming-kernels`)

// peerTool installs what the peer lacks. A venv that is already there is used at whatever version it has.
func (b *bench) peerTool(ctx context.Context, p peer) (tool, error) {
	ctx, cancel := context.WithTimeout(ctx, installLimit)
	defer cancel()
	venv, tokenizer := filepath.Join(b.peers, p.name), filepath.Join(b.peers, "gpt2")
	program, python := filepath.Join(venv, "bin", p.name), filepath.Join(venv, "bin", "python")
	if _, err := os.Stat(program); err != nil {
		fmt.Fprintf(os.Stderr, "installing %s %s in %s\n", p.name, p.version, venv)
		if err := b.install(ctx, p, venv); err != nil {
			return tool{}, err
		}
	}
	version, err := output(ctx, python, "-c", prepareScript, p.name, tokenizer)
	return tool{name: p.name, version: version, oneRound: true, ttfts: p.ttfts,
		command: func(j job, dir string) ([]string, error) {
			arguments, err := p.arguments(j, dir, tokenizer)
			if p.name == "aiperf" {
				// Told to be offline, it looks for a tokenizer only in the hub's cache. A folder needs no network anyway.
				return append([]string{"env", "-u", "HF_HUB_OFFLINE", program}, arguments...), err
			}
			return append([]string{program}, arguments...), err
		}}, err
}

func (b *bench) install(ctx context.Context, p peer, venv string) error {
	base, uvHome, overrides := filepath.Join(b.peers, "torch"), filepath.Join(b.peers, "uv"), filepath.Join(b.scratch, "overrides.txt")
	python, uv := filepath.Join(base, "bin", "python"), filepath.Join(uvHome, "bin", "uv")
	const never = "; sys_platform == 'never'\n"
	if err := os.WriteFile(overrides, []byte(strings.Join(excludedPackages, never)+never), 0o600); err != nil {
		return err
	}
	conda := []string{"micromamba", "create", "--yes", "--quiet", "--prefix", base, "--override-channels", "--channel", "conda-forge"}
	if err := ensure(ctx, python, append(conda, condaPackages...)); err != nil {
		return err
	}
	if err := ensure(ctx, uv, []string{python, "-m", "venv", uvHome}, []string{filepath.Join(uvHome, "bin", "pip"), "install", "--quiet", uvPackage}); err != nil {
		return err
	}
	create := []string{uv, "venv", "--quiet", "--allow-existing", "--python", python, venv}
	if p.torch {
		create = append(create, "--system-site-packages")
	}
	// Compiled now, the modules do not add to the CPU time of a peer's first run.
	return ensure(ctx, filepath.Join(venv, "bin", p.name), create,
		[]string{uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", venv, "--override", overrides,
			"--reinstall-package", p.name, p.name + "==" + p.version})
}

// ensure runs the commands that make a file, unless it is there.
func ensure(ctx context.Context, file string, commands ...[]string) error {
	if _, err := os.Stat(file); err == nil {
		return nil
	}
	for _, args := range commands {
		if _, err := output(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}
