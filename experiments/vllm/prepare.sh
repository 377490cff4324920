#!/usr/bin/env bash
# Builds vLLM for an x86-64 CPU with AVX2, since its makers' wheels are for CUDA only.
# Standard output is the folder that holds the vllm program, and nothing else:
#
#   PATH="$(experiments/vllm/prepare.sh):$PATH"
#
# It needs micromamba and a C++ compiler, and the first time about ten minutes and 5 GB in
# $ASSAY_CACHE (default ~/.cache/assay). It can be interrupted and run again.
set -euo pipefail
exec 3>&1 1>&2

# Later releases need a CPU build of Triton, which no registry has.
version=0.16.0

cache=${ASSAY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/assay}
mkdir -p -- "$cache"
cache=$(CDPATH='' cd -- "$cache" && pwd)
prefix=$cache/vllm-$version
wheels=$cache/vllm-$version-wheel

say() { echo "prepare: $*"; }
die() { say "$@"; exit 1; }

install_python() {
	command -v micromamba >/dev/null || die "building vLLM needs micromamba; install it and run this again"
	say "installing Python and PyTorch into $prefix"
	rm -rf -- "$prefix"
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
		python=3.12 'pytorch=2.10.*=cpu_mkl*' 'torchvision=*=cpu*' libnuma cmake ninja pip uv
	pip install --quiet 'setuptools>=77,<81' setuptools-scm wheel jinja2 regex packaging
}

# Leaves the working folder at the top of the source.
fetch_source() {
	say "downloading the source of vLLM $version"
	VLLM_TARGET_DEVICE=empty VLLM_VERSION_OVERRIDE=$version \
		pip download --quiet --no-deps --no-binary vllm --no-build-isolation --dest "$scratch" "vllm==$version"
	tar -x -f "$scratch/vllm-$version.tar.gz" -C "$scratch"
	cd "$scratch/vllm-$version"
}

# Its requirements have no upper bounds, so they are taken as they stood at its release.
install_requirements() {
	echo 'triton; sys_platform == "never"' >"$scratch/overrides.txt"
	uv pip install --quiet --python "$prefix/bin/python" --exclude-newer 2026-03-01 --override "$scratch/overrides.txt" \
		--requirement requirements/common.txt numba==0.61.2
}

build_wheel() {
	say "compiling vLLM's CPU kernels"
	# One kernel does not compile without AVX512-BF16 unless it takes its generic branch.
	sed -i 's/^#elif defined(__s390x__)$/#elif 1/' csrc/cpu/mla_decode.cpp
	# Attention is compiled for each head size, and small models have one of these.
	sed -i -e 's/^HEAD_DIMS_32 = .*/HEAD_DIMS_32 = [32, 64, 128]/' -e 's/^HEAD_DIMS_16 = .*/HEAD_DIMS_16 = []/' csrc/cpu/generate_cpu_attn_dispatch.py
	VLLM_TARGET_DEVICE=cpu VLLM_CPU_DISABLE_AVX512=true VLLM_VERSION_OVERRIDE=$version+cpu CMAKE_BUILD_TYPE=Release MAX_JOBS=${MAX_JOBS:-$(nproc)} \
		CMAKE_PREFIX_PATH=$prefix CPATH=$prefix/include LIBRARY_PATH=$prefix/lib \
		pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$scratch/wheel" .
	mv -- "$scratch/wheel" "$wheels"
}

# A conda environment cannot be moved into place, so a mark says that it is whole.
if [[ ! -e $prefix/.complete ]]; then
	grep -qw avx2 /proc/cpuinfo || die "this build of vLLM needs Linux on an x86-64 CPU with AVX2"
	scratch=$(mktemp -d "$cache/partial.XXXXXX")
	trap 'rm -rf -- "$scratch"' EXIT
	PATH=$prefix/bin:$PATH
	install_python
	fetch_source
	install_requirements
	[[ -d $wheels ]] || build_wheel
	pip install --quiet --no-deps "$wheels"/*.whl
	touch "$prefix/.complete"
fi
echo "$prefix/bin" >&3
