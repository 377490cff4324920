#!/usr/bin/env bash
# Installs SGLang for the CPU, on top of the PyTorch and the kernels that ../vllm/prepare.sh builds.
# Standard output is the folder that holds its python3, and nothing else:
#
#   PATH="$(experiments/sglang/prepare.sh):$PATH"
set -euo pipefail
exec 3>&1 1>&2

version=0.5.9

here=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
vllm=$("$here/../vllm/prepare.sh")
prefix=$vllm/../../sglang-$version

if [[ ! -e $prefix/.complete ]]; then
	echo "prepare: installing SGLang $version"
	"$vllm/python" -m venv --clear --system-site-packages "$prefix"
	# Its own requirements would bring CUDA, and another PyTorch.
	"$prefix/bin/pip" install --quiet --no-deps "sglang==$version" triton==3.6.0 torchao==0.9.0 orjson scipy==1.16.3 decord2 soundfile nvidia-ml-py
	"$prefix/bin/pip" install --quiet IPython
	touch "$prefix/.complete"
fi
cp -- "$here/sgl_kernel.py" "$("$prefix/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"
(CDPATH='' cd -- "$prefix/bin" && pwd) >&3
