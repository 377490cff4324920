# vLLM, built for the CPU. `make test-vllm` finds it through the same script.
experiments/vllm/prepare.sh >/dev/null
