# Python, with the linters and the tools that our results are held against.
[ -x "$ASSAY_CACHE/python/bin/pip" ] || python3 -m venv "$ASSAY_CACHE/python"
export ASSAY_PYTHON="$ASSAY_CACHE/python/bin/python"
"$ASSAY_PYTHON" -m pip install -q ruff mypy duckdb bagit scipy statsmodels -r experiments/llamacpp/requirements.txt
