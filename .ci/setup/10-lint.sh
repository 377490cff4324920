# golangci-lint: conda-forge's build, or else built from its module.
lint_version=2.12.2
lint="$ASSAY_CACHE/golangci-lint-$lint_version"
if [ ! -x "$lint/bin/golangci-lint" ]; then
	if command -v micromamba >/dev/null; then
		micromamba create -y -q -p "$lint" -c conda-forge "golangci-lint=$lint_version"
	else
		GOBIN="$lint/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version"
	fi
fi
export PATH="$PATH:$lint/bin"
