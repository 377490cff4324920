# The two routers of the library, in an environment of their own.
routers="$ASSAY_CACHE/routers"
[ -x "$routers/bin/pip" ] || python3 -m venv "$routers"
"$routers/bin/pip" install -q vllm-router==0.1.17 sglang-router==0.3.2
export ASSAY_ROUTERS="$routers/bin"
