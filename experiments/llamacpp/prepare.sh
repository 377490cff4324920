#!/usr/bin/env bash
# Gets llama.cpp and builds models/smol-{f16,q8_0}.gguf beside this script.
# Standard output is the folder that holds llama-server, and nothing else:
#
#   PATH="$(experiments/llamacpp/prepare.sh):$PATH"
#
# Everything is kept in $ASSAY_CACHE (default ~/.cache/assay), and a file gets its
# name only when it is whole, so the script can be interrupted and run again.
set -euo pipefail
exec 3>&1 1>&2

repo=HuggingFaceTB/SmolLM2-135M-Instruct
revision=12fd25f77366fa6b3b4b768ec3050bf629380bac

here=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
cache=${ASSAY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/assay}
mkdir -p -- "$cache"
cache=$(CDPATH='' cd -- "$cache" && pwd)
checkpoint=$cache/smol/$revision
scratch=$(mktemp -d "$cache/partial.XXXXXX")
trap 'rm -rf -- "$scratch"' EXIT

say() { echo "prepare: $*"; }
die() { say "$@"; exit 1; }

sha256() {
	if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# Sets server and quantize.
find_llama() {
	if server=$(command -v llama-server) && quantize=$(command -v llama-quantize); then
		return
	fi
	local prefix=$cache/llama.cpp
	server=$prefix/bin/llama-server
	quantize=$prefix/bin/llama-quantize
	# A conda environment cannot be moved into place, so a mark says that it is whole.
	if [[ -e $prefix/.complete && -x $server && -x $quantize ]]; then
		return
	fi
	command -v micromamba >/dev/null ||
		die "llama-server and llama-quantize are not both on PATH. Install llama.cpp" \
			"(brew install llama.cpp, or conda install -c conda-forge llama.cpp)," \
			"or install micromamba and run this again."
	say "installing llama.cpp into $prefix"
	rm -rf -- "$prefix"
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge 'llama.cpp=*=cpu*'
	touch "$prefix/.complete"
}

# fetch FILE SHA256
fetch() {
	if [[ -f $checkpoint/$1 && $(sha256 <"$checkpoint/$1") == "$2" ]]; then
		return
	fi
	say "downloading $1 of $repo"
	curl --fail --silent --show-error --location --retry 3 --output "$scratch/$1" \
		"${HF_ENDPOINT:-https://huggingface.co}/$repo/resolve/$revision/$1" ||
		die "cannot download $1; check the network, or set HF_ENDPOINT to a mirror"
	local found
	found=$(sha256 <"$scratch/$1")
	[[ $found == "$2" ]] || die "$1 has SHA-256 $found, not $2; it was discarded"
	mv -f -- "$scratch/$1" "$checkpoint/$1"
}

# Sets python.
find_python() {
	local venv
	venv=$cache/venv-$(sha256 <"$here/requirements.txt" | cut -c 1-12)
	python=$venv/bin/python
	if [[ -e $venv/.complete && -x $python ]]; then
		return
	fi
	python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
		die "converting the model needs python3, version 3.11 or later"
	say "installing the converter's packages into $venv"
	python3 -m venv --clear "$venv"
	"$python" -m pip install --quiet --disable-pip-version-check --requirement "$here/requirements.txt"
	touch "$venv/.complete"
}

find_llama

# Named after the converter, so that a change to it is never masked by old output.
built=$checkpoint/gguf-$(cat "$here/convert.py" "$here/requirements.txt" | sha256 | cut -c 1-12)
mkdir -p -- "$built" "$here/models"

if [[ ! -f $built/smol-f16.gguf ]]; then
	find_python
	fetch config.json 8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a
	fetch tokenizer.json 9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c
	fetch tokenizer_config.json 4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df
	fetch model.safetensors 5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c
	say "converting to f16"
	"$python" "$here/convert.py" --name "${repo#*/}" "$checkpoint" "$scratch/f16.gguf"
	mv -f -- "$scratch/f16.gguf" "$built/smol-f16.gguf"
fi

if [[ ! -f $built/smol-q8_0.gguf ]]; then
	say "quantizing to q8_0"
	if ! "$quantize" "$built/smol-f16.gguf" "$scratch/q8_0.gguf" q8_0 >"$scratch/log" 2>&1; then
		tail -n 20 "$scratch/log"
		die "llama-quantize failed"
	fi
	mv -f -- "$scratch/q8_0.gguf" "$built/smol-q8_0.gguf"
fi

for model in smol-f16.gguf smol-q8_0.gguf; do
	[[ $here/models/$model -ef $built/$model ]] || ln -sf -- "$built/$model" "$here/models/$model"
done
say "the models are in $here/models"
(CDPATH='' cd -- "$(dirname -- "$server")" && pwd) >&3
