VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X assay/internal/version.release=$(VERSION)

# Property tests draw the same cases each time; another seed draws others.
export RAPID_SEED ?= 1
# NVML's header marks many of its own functions as deprecated.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations

.PHONY: build test lint demo demo-llamacpp clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/assay ./cmd/assay

test:
	go test -timeout 20m ./...

lint:
	go vet ./...
	golangci-lint run

demo: build
	bin/assay run experiments/demo/demo.cue

# ARGS='-t length=short' makes it quick.
demo-llamacpp: build
	llama="$$(experiments/llamacpp/prepare.sh)" && PATH="$$llama:$$PATH" bin/assay run experiments/llamacpp/llamacpp.cue $(ARGS)

clean:
	rm -rf bin
