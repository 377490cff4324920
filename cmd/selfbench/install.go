package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	installLimit = 20 * time.Minute
	uvPackage    = "uv==0.13.15"
)

// prepare fetches the tokenizer once, so that a peer can run offline, and prints the peer's version.
const prepare = `import importlib.metadata, os, sys
package, folder = sys.argv[1:]
if not os.path.exists(folder + "/tokenizer.json"):
    import transformers
    transformers.AutoTokenizer.from_pretrained("openai-community/gpt2").save_pretrained(folder)
print(importlib.metadata.version(package))`

// PyPI's torch brings gigabytes of CUDA, so it comes from conda-forge, and with it a Python that all peers accept.
var condaPackages = []string{"python=3.12", "pytorch-cpu=2.13.0"}

// leftOut is torch, and what vLLM needs only in order to serve.
var leftOut = strings.Fields(`torch torchaudio torchvision torchcodec triton numba opencv-python-headless pynvvideocodec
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
	version, err := output(ctx, python, "-c", prepare, p.name, tokenizer)
	return tool{name: p.name, version: version, rounds: 1, ttfts: p.ttfts,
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
	if err := os.WriteFile(overrides, []byte(strings.Join(leftOut, never)+never), 0o600); err != nil {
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
