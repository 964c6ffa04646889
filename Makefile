# build, install and test need only Go. The other targets install what they need.

LDFLAGS := -s -w
TAGS    := interop
# RUN picks tests by name, as in: make interop RUN=Wine
RUN     ?= .

export TASKHOST_RIGS ?= $(CURDIR)/.rigs
RIGS    := sh fixtures/interop/install.sh
OFFLINE := sh fixtures/interop/offline.sh

.PHONY: build install macos-app test race lint cross interop bench desktop desktop-rig bench-desktop screenshot torture fuzz clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o bin/ ./cli/taskhost

install:
	CGO_ENABLED=0 go install -trimpath -ldflags '$(LDFLAGS)' ./cli/taskhost

# The app bundle, signed ad hoc. It needs macOS and Xcode's command-line tools.
APP := dist/taskhost.app
macos-app:
	@test "$$(uname)" = Darwin || { echo 'make macos-app needs macOS' >&2; exit 1; }
	CGO_ENABLED=1 go build -tags nsxpc -trimpath -ldflags '$(LDFLAGS)' -o dist/taskhost-nsxpc ./cli/taskhost
	rm -rf $(APP)
	go run ./host/bundle/macos-app dist/taskhost-nsxpc $(APP)
	codesign --force --sign - $(APP)/Contents/XPCServices/*.xpc
	codesign --force --sign - $(APP)
	codesign --verify --deep --strict $(APP)

test:
	go test -run '$(RUN)' ./...

race:
	$(RIGS) race
	go test -race -timeout 30m -run '$(RUN)' ./...

# Cached findings hold the path where they were made, and nolint comments are looked up there,
# so each checkout has a cache of its own.
lint:
	$(RIGS) lint
	GOLANGCI_LINT_CACHE="$(TASKHOST_RIGS)/lint/cache$(CURDIR)" "$(TASKHOST_RIGS)/lint/golangci-lint" run --allow-parallel-runners
	go mod tidy -diff

# Builds and vets everything, tests included, for each system.
cross:
	set -e; for os in linux darwin windows; do \
		CGO_ENABLED=0 GOOS=$$os go build ./...; \
		CGO_ENABLED=0 GOOS=$$os go vet -tags '$(TAGS)' ./...; \
	done

# Runs taskhost against programs that others wrote, with no network but loopback.
interop: desktop-rig
	$(RIGS) offline acp agent aimock llama objc ollama peers phone ssh trained wine
	go mod download
	$(OFFLINE) go test -tags interop -count 1 -timeout 60m -run '$(RUN)' ./fixtures/interop ./host/sandbox
	$(OFFLINE) node --test-reporter spec --test-name-pattern '$(RUN)' fixtures/desktop/phone.mjs

bench:
	$(RIGS) offline peers
	go mod download
	$(OFFLINE) go run ./fixtures/bench $(ARGS)

# Checks the desktop's scripts, then drives its page in Chromium.
MODULES := $(TASKHOST_RIGS)/desktop/node_modules
NODE    := PATH="$(TASKHOST_RIGS)/node/bin:$(MODULES)/.bin:$$PATH"
desktop: desktop-rig
	$(NODE) tsc --project cli/desktop/page
	$(NODE) tsc --project fixtures/desktop --typeRoots '$(MODULES)/@types,$(MODULES)'
	$(NODE) tsc --project fixtures/interop/cua --typeRoots '$(MODULES)/@types,$(MODULES)'
	$(NODE) oxlint --deny-warnings cli/desktop/page fixtures/desktop fixtures/interop/cua
	$(OFFLINE) node --test --test-reporter spec --test-timeout 1200000 --test-name-pattern '$(RUN)' fixtures/desktop/*.test.mjs

bench-desktop: desktop-rig
	$(OFFLINE) node --test-reporter spec fixtures/desktop/bench.mjs

screenshot: desktop-rig
	$(OFFLINE) node --test-reporter spec fixtures/desktop/screenshot.mjs

desktop-rig:
	$(RIGS) offline desktop
	CGO_ENABLED=0 go build -o bin/desktop/ ./cli/taskhost ./fixtures/scripted/serve ./fixtures/acpagent/scripted-agent

# Faults on real processes; see docs/reliability.md. The disk faults need root.
SEED  ?= 1
KILLS ?= 1000
CUTS  ?= 100
FILLS ?= 20
SOAK  ?= 2000
torture:
	$(RIGS) disks
	PATH="$$PATH:/usr/sbin:/sbin" go test -count 1 -timeout 0 -v -run '$(RUN)' ./fixtures/torture \
		-seed $(SEED) -kills $(KILLS) -cuts $(CUTS) -fills $(FILLS) -soak $(SOAK) -orphans 5s -mutants

# Runs every fuzz test in turn. Go 1.26 sometimes ends a good run with "context deadline exceeded" and
# no failing input (go.dev/issue/75804); a count such as FUZZTIME=100000x avoids that.
FUZZTIME ?= 20s
fuzz:
	set -e; for package in $$(go list ./...); do \
		for name in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

clean:
	rm -rf bin dist
