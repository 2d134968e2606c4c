# One setting for every build, so that they all share the build cache. Only the
# race detector needs cgo.
export CGO_ENABLED := 0

GOLANGCI_LINT := bin/tools/golangci-lint
ARCHIVE := dist/quorate-image.tar
VERSION ?= 0.0.0-dev
SEED ?= 1
SOAK_STORMS ?= 1000000
LAB := bin/lab
LAB_PACKAGES := ./test/lab $(addsuffix /...,$(wildcard ./test/e2e))
LAB_TIMEOUT ?= 180m
# Two cores take too long over everything, so test-full alone runs each test on every version, and the scenarios in this list.
SHORT ?= -short
LAB_FLAGS ?= $(SHORT) -skip '^($(shell paste -s -d '|' test/e2e/long.txt))$$'
# The simulator takes one step at a time, so the race detector would only slow it.
SIMULATIONS := ./internal/plan ./test/sim
# These run real stores all over 127.0.0.0/8, which is local on Linux alone.
ON_LOOPBACK := ./cmd/quorate ./cmd/quorate-agent ./cmd/quorate-archiver ./internal/agent ./internal/archiver ./internal/operator/agents ./internal/store/etcd ./internal/store/zookeeper
LEFT_OUT := $(if $(filter linux,$(shell go env GOOS)),,$(ON_LOOPBACK))
UNITS = $(filter-out $(SIMULATIONS) $(LEFT_OUT),$(patsubst $(shell go list -m)/%,./%,$(shell go list ./...)))

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help demo test test-full check lint generate build image deploy dist bench soak mutants down
.PHONY: soak-histories soak-storms
.PHONY: vet verify-generated verify-tidy test-unit left-out test-lab need-lab $(LAB)

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: need-lab ## Start a local Kubernetes, destroy an etcd member's disk and watch the repair
	go run ./test/demo

# The storms need only the processor, and get what the other tests leave of it while they wait.
test: lint vet verify-generated verify-tidy ## Run everything that CI runs; replaces a running lab
	go test -c -o bin/storms ./test/sim
	@set -e; trap 'exit 130' INT TERM; \
	(cd test/sim && exec nice -n 19 ../../bin/storms -test.v -test.timeout $(LAB_TIMEOUT) -test.run Storms -storms 2000) >bin/storms.log 2>&1 & storms=$$!; \
	trap 'kill $$storms 2>/dev/null' EXIT; $(MAKE) --no-print-directory test-unit test-lab; \
	trap 'cat bin/storms.log' EXIT; wait $$storms

test-full: ## The same, with every scenario in the lab, on both stores
	$(MAKE) test LAB_FLAGS= SHORT=

check: lint left-out ## Run the linters and the tests that need no lab
	go test $(SHORT) $(UNITS) $(SIMULATIONS)

lint: $(GOLANGCI_LINT) ## Run golangci-lint on all code
	$(GOLANGCI_LINT) run ./...

generate: ## Rewrite the generated files
	go generate ./...

build: ## Build the command line as bin/quorate
	go build -o bin/quorate ./cmd/quorate

image: ## Build dist/quorate-image.tar, tagged quorate.dev/quorate:dev
	go run ./test/lab/cmd/image build $(ARCHIVE)

deploy: image ## Push IMAGE=registry/repository:tag and install the chart on the current cluster
	go run ./test/lab/cmd/image deploy $(ARCHIVE) '$(IMAGE)'

dist: ## Build the files of a release in dist/VERSION
	go run ./test/lab/cmd/dist -version '$(VERSION)' -url '$(RELEASE_URL)'

bench: need-lab ## Time the operator beside plain manifests, and with a fleet
	go run ./test/bench; missed=$$?; $(LAB) down && go run ./test/fleet && exit $$missed

soak: soak-histories soak-storms ## Strike real stores for half an hour, and then run a million storms

soak-histories: need-lab
	trap '$(LAB) down' EXIT; go test -tags lab -count 1 -timeout 0 ./test/e2e -v -run Nemesis -nemesis-seed $(SEED) -nemesis-time 30m -nemesis-faults 100

soak-storms:
	go test -count 1 -timeout 0 ./test/sim -v -run Storms -seed $(SEED) -storms $(SOAK_STORMS)

mutants: ## Put in deliberate bugs, and show which test catches each
	go run ./test/mutants

down: $(LAB) ## Remove the local Kubernetes
	$(LAB) down

vet:
	go vet -tags lab ./...

# Generates in a copy, so that uncommitted work is neither changed nor blamed.
verify-generated:
	@set -e; tmp=$$(mktemp -d); trap 'rm -rf "$$tmp"' EXIT; \
	mkdir "$$tmp/current"; \
	cp -R $(filter-out bin dist,$(wildcard *)) "$$tmp/current"; \
	cp -R "$$tmp/current" "$$tmp/generated"; \
	cd "$$tmp"; go -C generated generate ./...; \
	diff -ru current generated || { echo 'Generated files are out of date: run `make generate`.' >&2; exit 1; }

verify-tidy:
	go mod tidy -diff

test-unit: left-out
	CGO_ENABLED=1 go test -race -timeout 30m $(SHORT) $(UNITS)
	go test -timeout 30m -skip Storms $(SIMULATIONS)

left-out:
ifneq ($(LEFT_OUT),)
	@echo 'Left out the tests in $(LEFT_OUT): they need Linux.' >&2
	@if [ "$$CI" = true ]; then echo 'With CI=true nothing may be left out.' >&2; exit 1; fi
endif

# One package at a time, because a machine has one lab.
test-lab: $(LAB)
	@if ! why=$$($(LAB) supported 2>&1); then \
		echo "Left out the tests in $(LAB_PACKAGES): $${why#lab: }." >&2; \
		if [ "$$CI" = true ]; then echo 'With CI=true nothing may be left out.' >&2; exit 1; fi; \
		exit 0; \
	fi; \
	set -e; trap 'exit 130' INT TERM; trap '$(LAB) down' EXIT; $(LAB) down; \
	set -x; go test -tags lab -p 1 -count 1 -timeout $(LAB_TIMEOUT) $(LAB_FLAGS) $(LAB_PACKAGES)

need-lab: $(LAB)
	@why=$$($(LAB) supported 2>&1) || { \
		echo "Cannot start a local Kubernetes: $${why#lab: }." >&2; \
		echo 'To try Quorate on any other cluster: make deploy IMAGE=registry/repository:tag' >&2; \
		exit 1; }

$(LAB):
	@go build -o $@ ./test/lab/cmd/lab

$(GOLANGCI_LINT): tools/golangci-lint/go.mod tools/golangci-lint/go.sum
	go -C tools/golangci-lint build -o $(CURDIR)/$(@D)/ tool
	@touch $@
