# Real S3 servers from conda-forge: MinIO, and Garage, which ignores conditional writes.
export ASSAY_S3="$ASSAY_CACHE/s3/bin"
[ -x "$ASSAY_S3/minio" ] && [ -x "$ASSAY_S3/garage" ] || micromamba create -y -q -p "$ASSAY_CACHE/s3" -c conda-forge minio-server garage=2.2.0
