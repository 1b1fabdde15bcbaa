# Tests and linters.

UNITS         := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))
STANDINS      := $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/standins/*.c))
WORKERS       ?= 3
PYTEST         = PMC_BUILD=$(abspath $(BUILD)) PMC_SERVERS=$(abspath $(SERVERS)) \
                 $(PYTHON) -B -m pytest -c tests/pytest.ini

.PHONY: test test-build test-programs test-unit test-e2e test-soak test-sanitize lint \
        oldest-libraries format

test: deps ## Set up, then run the unit and end-to-end tests
	@$(SUBMAKE) test-build
	@$(MAKE) --no-print-directory -j1 test-unit test-e2e

test-build: all test-programs $(UNITS)
	@$(GIVE_BACK)

test-programs: $(TEST_PROGRAMS) $(STANDINS)

test-unit: $(UNITS)
	@for unit in $^; do output=$$($$unit 2>&1) || { echo "$$output"; exit 1; }; \
		echo "$$output" | sed -En "/^\[  (PASSED|SKIPPED) +\]/s|$$| $${unit##*/}|p"; done

test-e2e: all test-programs
	@$(PYTEST) tests/e2e -m 'not soak' -n $(WORKERS) --dist loadfile $(ARGS)

test-soak: all test-programs ## Run the long tests: kills at random moments, and the soak
	@$(PYTEST) tests/e2e -m soak $(ARGS)

$(BUILD)/tests/unit/test_%: $(BUILD)/obj/tests/unit/test_%.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $(filter %.o,$^) $(LIBRARY) -lcmocka $(DAEMON_LIBS)

# These get the stand-in for the kernel seam in place of the real one.
$(filter $(BUILD)/tests/unit/test_seam_%,$(UNITS)): $(call objects,$(wildcard tests/unit/fake_*.c))

# Workloads with known counts, and preloaded stand-ins. A sanitizer would add to what they do.
$(BUILD)/tests/programs/%: tests/programs/%.c
	@mkdir -p $(@D)
	@$(filter-out -fsanitize%,$(COMPILE) $(LDFLAGS)) -o $@ $<

$(BUILD)/tests/standins/%.so: tests/standins/%.c
	@mkdir -p $(@D)
	@$(filter-out -fsanitize%,$(COMPILE) $(LDFLAGS)) -shared -fPIC -o $@ $<

COMMA    := ,
ADDRESS  := address,undefined
sanitized = CC=clang BUILD=$(BUILD)/$(1) SERVERS=$(SERVERS) WORKERS=2 \
            CFLAGS='-O1 -g -fno-omit-frame-pointer -fsanitize=$(2) -fno-sanitize-recover=all'

test-sanitize: deps ## Run the tests and the soak under ASan and UBSan, then the tests under TSan
	@deploy/packages install lint
	@$(SUBMAKE) $(call sanitized,asan,$(ADDRESS)) test-build
	@PMC_SANITIZER=address $(MAKE) $(call sanitized,asan,$(ADDRESS)) test-unit test-e2e test-soak
	@$(SUBMAKE) $(call sanitized,tsan,thread) test-build
	@PMC_SANITIZER=thread $(MAKE) $(call sanitized,tsan,thread) test-unit test-e2e

C_FILES     = $(sort $(shell find include collectors exporter tests -name '*.[ch]'))
SHELL_FILES = $(shell grep -rlE '^\#!.*(/sh|bash)$$|^\# shellcheck' .ci deploy tests)

lint: ## Check format, run the linters, and compile with gcc and clang under -Werror
	@deploy/packages install build test lint
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) -m flake8 tests
	shellcheck $(SHELL_FILES)
	@for cc in gcc clang; do \
		$(SUBMAKE) -s CC=$$cc BUILD=$(BUILD)/lint-$$cc CFLAGS='-O2 -Werror' all >/dev/null || exit; done
	@$(MAKE) --no-print-directory oldest-libraries
	@echo clang-tidy; printf '%s\n' $(filter-out %.bpf.c,$(filter %.c,$(C_FILES))) | xargs -P$$(nproc) -I{} \
		clang-tidy --quiet {} -- $(LANGUAGE) $(VERSION_DEFINES) -fno-caret-diagnostics
	@clang-tidy --quiet $(filter %.bpf.c,$(C_FILES)) -- $(BPF_FLAGS) -fno-caret-diagnostics

# Debian 11's libraries are as old as EL9's, or older. Its libbpf and its kernel's headers are too old
# for us, so those are the host's here; make dist compiles against EL8's kernel headers.
OLDEST_PACKAGES := $(filter-out libbpf-dev,$(filter %-dev,$(shell deploy/packages list build)))
OLDEST          := $(call cached,bullseye,echo $(OLDEST_PACKAGES))
OLDEST_CC        = gcc --sysroot=$(OLDEST) -isystem $(BUILD)/oldest
CACHED          += $(OLDEST)

$(OLDEST):
	@$(call once,SUITE=bullseye tests/guest/sysroot $(shell dpkg --print-architecture) $@ $(OLDEST_PACKAGES))

oldest-libraries: $(OLDEST)
	@echo "Debian 11's headers"
	@mkdir -p $(BUILD)/oldest && ln -sft $(BUILD)/oldest /usr/include/bpf /usr/include/linux
	@deploy/packages check $(OLDEST_CC)
	@printf '%s\n' $(DAEMON_SOURCES) $(PMCCTL_SOURCES) | xargs -P$$(nproc) -n 20 \
		$(OLDEST_CC) $(LANGUAGE) $(VERSION_DEFINES) -Wall -Werror -fsyntax-only

format: ## Format the C files
	clang-format -i $(C_FILES)

-include tests/guest/guest.mk tests/fuzz/fuzz.mk tests/bench/bench.mk tests/deploy/deploy.mk
