VERSION ?= $(shell deploy/version.sh)
FUZZTIME ?= 10s

# The race detector needs cgo, which Go turns off where it finds no C compiler.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

# Python's linters, in a virtual environment that is named for their versions.
RUFF_VERSION := 0.17.8
MYPY_VERSION := 2.5.0
PYTOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/saltgate/ruff-$(RUFF_VERSION)-mypy-$(MYPY_VERSION)

# JavaScript's linters and the browser tests' driver. The dashboard itself needs none of them.
JSTOOLS := web/node_modules/.package-lock.json
HAVE_NPM := $(shell command -v npm)

.PHONY: build dist demo test test-deploy fixture lint lint-go lint-python lint-js fuzz bench clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/saltgate ./cmd/api

# A binary, a tarball, a .deb and an .rpm in dist/. Takes VERSION, ARCH and DIST.
dist:
	@VERSION='$(VERSION)' deploy/dist.sh

demo: build
	@exec bin/saltgate demo

# These suites check how soon a verdict comes, so each needs the machine to itself.
ALONE := saltgate/e2e/core saltgate/e2e/companion

# The rest go two at a time, the other suites of e2e/ first since they take longest.
# Go's test cache cannot see the binary that they build, so it is not used.
# Without Node.js or Chromium the browser tests skip, unless CI=true.
test: $(if $(HAVE_NPM),$(JSTOOLS))
	@status=0; set -x; \
	go test $(RACE) -count 1 -timeout 20m -p 2 $(filter-out $(ALONE) saltgate/e2e/deploy,$(shell go list ./e2e/... ./...)) || status=1; \
	go test $(RACE) -count 1 -timeout 20m -p 1 $(ALONE) || status=1; \
	exit $$status

# Debian keeps nginx in /usr/sbin. As root, SALTGATE_TEST_INSTALL=1 also installs the packages in a throwaway container.
test-deploy:
	PATH="$$PATH:/usr/sbin" go test -count 1 -timeout 20m ./e2e/deploy

# Adds a database of the present format to those that every later version must open.
fixture:
	go test -count 1 -v -run '^TestMakeFixture$$' ./e2e/upgrade -make-fixture

lint: lint-go lint-python lint-js

lint-go:
	golangci-lint run --allow-serial-runners ./...

lint-python: $(PYTOOLS)/.complete
	$(PYTOOLS)/bin/ruff check .
	$(PYTOOLS)/bin/ruff format --check .
	$(PYTOOLS)/bin/mypy internal/lab/python
	$(if $(shell find companion -name '*.py' 2>/dev/null),$(PYTOOLS)/bin/mypy companion)

$(PYTOOLS)/.complete:
	python3 -m venv --clear $(PYTOOLS)
	$(PYTOOLS)/bin/pip install --quiet ruff==$(RUFF_VERSION) mypy==$(MYPY_VERSION)
	touch $@

lint-js: $(JSTOOLS)
	web/node_modules/.bin/eslint --config web/eslint.config.js --max-warnings 0 .
	web/node_modules/.bin/tsc --project web

# One npm package holds Go source. The postinstall script's go.mod keeps it out of ./...
$(JSTOOLS): web/package.json web/package-lock.json
	cd web && npm ci --no-audit --no-fund --loglevel=error
	touch $@

# Go fuzzes one target at a time.
fuzz:
	@grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9_]*' . | while IFS=': ' read -r file _ target; do \
		echo "$$target in $${file%/*}"; \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) "$${file%/*}" || exit; \
	done

# LOAD picks loads by name, SIZE shrinks them, and PROFILE is a folder for pprof's files.
bench:
	CGO_ENABLED=0 go test -run '^$$' -bench '$(or $(LOAD),.)' -benchtime 1x -timeout 30m ./bench \
		-size $(or $(SIZE),1) -profile '$(abspath $(PROFILE))'

clean:
	rm -rf bin dist
