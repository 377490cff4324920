# Chromium, which opens the report, and what runs the notebook.
if ! command -v chromium >/dev/null; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-liberation >/dev/null
fi
ASSAY_CHROMIUM="$(command -v chromium)"
"$ASSAY_PYTHON" -m pip install -q ipykernel nbclient
export ASSAY_CHROMIUM ASSAY_JUPYTER="$ASSAY_PYTHON"
