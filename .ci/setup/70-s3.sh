# Real S3 servers: MinIO, and Garage, which ignores conditional writes. Stock DuckDB and pandas read from them through s3fs.
export ASSAY_S3="$ASSAY_CACHE/s3/bin"
[ -x "$ASSAY_S3/garage" ] || micromamba create -y -q -p "$ASSAY_CACHE/s3" -c conda-forge minio-server garage=2.2.0
"$ASSAY_PYTHON" -m pip install -q duckdb pandas pyarrow s3fs
