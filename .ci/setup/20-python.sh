# Python, with the linters, the tools that our results are held against, and the extras of our own package.
[ -x "$ASSAY_CACHE/python/bin/pip" ] || python3 -m venv "$ASSAY_CACHE/python"
export ASSAY_PYTHON="$ASSAY_CACHE/python/bin/python"
"$ASSAY_PYTHON" -m pip install -q ruff mypy duckdb bagit scipy statsmodels -r experiments/llamacpp/requirements.txt
"$ASSAY_PYTHON" -m pip install -q pytest pandas polars pyarrow matplotlib s3fs
