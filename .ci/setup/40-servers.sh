# Real servers: llama.cpp with a small model, and Ollama's CPU build from conda-forge.
ASSAY_LLAMACPP="$(experiments/llamacpp/prepare.sh)"
export ASSAY_LLAMACPP ASSAY_MODELS="$PWD/experiments/llamacpp/models"
export ASSAY_OLLAMA="$ASSAY_CACHE/ollama/bin"
[ -x "$ASSAY_OLLAMA/ollama" ] || micromamba create -y -q -p "$ASSAY_CACHE/ollama" -c conda-forge 'ollama=*=cpu*'
