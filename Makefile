# Without the test, a source tree inside some other repository would take that one's version.
VERSION := $(shell test -e .git && git describe --tags --always --dirty --match 'v[0-9]*' 2>/dev/null)
LDFLAGS := -s -w -X assay/internal/lib/version.release=$(VERSION)

# Property tests draw the same cases each time; another seed draws others.
export RAPID_SEED ?= 1
# NVML's header marks many of its own functions as deprecated.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations

.PHONY: build dist wheel test test-python test-vllm test-sglang test-kubernetes test-fidelity generate lint demo demo-llamacpp demo-vllm clean
.PHONY: bench bench-client bench-sessions bench-search bench-race-llamacpp bench-analysis bench-replicas bench-s3

build:
	go build -buildvcs=false -ldflags '$(LDFLAGS)' -o bin/assay ./cmd/assay

dist:
	.ci/dist '$(LDFLAGS)'

wheel:
	python3 -m pip wheel --no-deps -w dist .

test:
	go test -timeout 80m ./...

# It needs the Python that .ci/setup/20-python.sh installs and exports. `test` includes it.
test-python:
	go test -v -count 1 -timeout 20m ./cmd/assay -run PythonPackage

# Each takes minutes and most of a small machine, so `test` leaves them out.
test-vllm:
	ASSAY_VLLM="$$(experiments/vllm/prepare.sh)" && export ASSAY_VLLM && go test -v -count 1 -timeout 1h ./pipeline/enginetest -run RealVLLM

test-sglang:
	ASSAY_SGLANG="$$(experiments/sglang/prepare.sh)" && ASSAY_VLLM="$$(experiments/vllm/prepare.sh)" && export ASSAY_SGLANG ASSAY_VLLM && \
		go test -v -count 1 -timeout 1h ./pipeline/enginetest -run RealSGLang

# It needs root, and what .ci/setup/70-s3.sh and 80-kubernetes.sh install and export.
test-kubernetes: build
	ASSAY_BINARY=$(CURDIR)/bin/assay go test -count 1 -timeout 20m ./internal/batch/kubernetes/clustertest -cluster

# It needs the public data, in ASSAY_TESTDATA.
test-fidelity:
	ASSAY_LLAMACPP="$$(experiments/llamacpp/prepare.sh)" ASSAY_MODELS=$(CURDIR)/experiments/llamacpp/models \
		go test -v -count 1 -timeout 1h ./pipeline/enginetest -run LlamaPerplexity -perplexity

# The SQL is built into the tests, so its hash is taken only once its needs are written.
generate:
	go test ./artifacts -run TheyNeed -update
	go test ./artifacts -run 'Released|Dictionary' -update
	go test ./cmd/assay -run Reference -update

lint:
	go vet ./...
	golangci-lint run

demo: build
	bin/assay run experiments/demo/demo.cue

# ARGS='-t length=short' makes it quick.
demo-llamacpp: build
	llama="$$(experiments/llamacpp/prepare.sh)" && PATH="$$llama:$$PATH" bin/assay run experiments/llamacpp/llamacpp.cue $(ARGS)

# The cold stage would launch each cell a second time, which takes a minute.
demo-vllm: build
	vllm="$$(experiments/vllm/prepare.sh)" && PATH="$$vllm:$$PATH" bin/assay run experiments/vllm/vllm.cue --only warm,noise,sweep,quality $(ARGS)

# cmd/selfbench/README.md has the figures and their method. The parts take turns, since each needs an idle machine.
bench:
	$(MAKE) -j1 bench-client bench-sessions bench-search bench-analysis bench-replicas bench-s3

bench-client: build
	go run ./cmd/selfbench -assay bin/assay $(ARGS)

# The peak of memory is a whole process's, so each has its own. The folder needs ASSAY_TESTDATA.
bench-sessions:
	for part in OnTime Memory Folder; do go test ./internal/traffic -run '^$$' -bench "Sessions$$part" -benchtime 1x || exit; done

# The measured curves need ASSAY_TESTDATA.
bench-search:
	go test ./stages -run '^$$' -bench 'ServerTime|Race' -benchtime 1x -timeout 2h
	$(MAKE) bench-race-llamacpp

bench-race-llamacpp: build
	llama="$$(experiments/llamacpp/prepare.sh)" && for race in true false; do \
		PATH="$$llama:$$PATH" bin/assay run experiments/llamacpp/race.cue --only sweep -t race=$$race && \
		bin/assay query --run latest "select $$race as raced, (select round(sum(held_s)) from spend) as server_s, (select count(*) from trials) as trials" || exit; done

# The report's explorer needs ASSAY_CHROMIUM.
bench-analysis: build
	ASSAY_BINARY=$(CURDIR)/bin/assay go test -p 1 ./artifacts ./cmd/assay -run '^$$' -bench 'Scale|Explorer' -benchtime 1x -timeout 1h
	go test ./pipeline/internal/dispatch -run '^$$' -bench Scale

bench-replicas:
	go test ./cmd/assay -run '^$$' -bench ReplicasReady -benchtime 1x

# It needs the server that .ci/setup/70-s3.sh installs and exports.
bench-s3: build
	ASSAY_BINARY=$(CURDIR)/bin/assay go test ./artifacts -run '^$$' -bench S3 -benchtime 1x -timeout 30m

clean:
	rm -rf bin dist
