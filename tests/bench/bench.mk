# Benchmarks. They print figures, and never fail on one.

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

.PHONY: bench

bench: events-if-possible ## Measure the cost beside node_exporter, as root (ARGS names cases; ARGS=--help lists them)
	@deploy/packages install build test
	@deploy/packages unpack $(SERVERS)
	@$(SUBMAKE) -s $(BUILD)/pmc_exporter $(BENCH_PROGRAMS) $(BUILD)/release
	@$(GIVE_BACK)
	@PMC_BUILD=$(abspath $(BUILD)) PMC_SERVERS=$(abspath $(SERVERS)) PYTHONPATH=tests \
		$(PYTHON) -B -m bench $(ARGS)

# The last release, which some cases run beside this build.
$(BUILD)/release:
	@rm -rf $@.part && mkdir -p $@.part
	@git archive $(lastword $(RELEASES)) | tar x -C $@.part
	@env -u MAKEFLAGS make -s -j$$(nproc) -C $@.part build/pmc_exporter BUILD=build >/dev/null
	@mv $@.part $@

$(BENCH_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $(filter %.o,$^) $(LIBRARY) $(DAEMON_LIBS)

$(BUILD)/tests/bench/seam: $(call objects,$(wildcard tests/unit/fake_*.c))

# The floor loads every library that the daemon does, so that its memory is a floor too.
$(BUILD)/tests/bench/floor: LINK += -Wl,--no-as-needed
