# libFuzzer on each parser. A failing input lands in $(BUILD)/fuzz: mend the fault, then keep the
# input under tests/fuzz/inputs, where `make test` replays it.

FUZZ_SECONDS ?= 20
FUZZ_TARGETS ?= $(notdir $(wildcard tests/fuzz/inputs/*))
FUZZ_SOURCES := $(filter-out %/fuzzer.c,$(wildcard tests/fuzz/*.c))
# pmcctl is not in the library.
FUZZ_OBJECTS := $(call objects,$(FUZZ_SOURCES) $(filter-out %/main.c,$(PMCCTL_SOURCES)))

.PHONY: fuzz

fuzz: ## Fuzz each parser for FUZZ_SECONDS
	@deploy/packages install build lint
	@$(SUBMAKE) $(call sanitized,fuzz,$(ADDRESS)$(COMMA)fuzzer-no-link) $(BUILD)/fuzz/fuzzer
	@$(SUBMAKE) $(addprefix fuzz-run-,$(FUZZ_TARGETS))

fuzz-run-%:
	@corpus=$(BUILD)/fuzz/corpus/$*; mkdir -p $$corpus; \
		FUZZ_TARGET=$* $(BUILD)/fuzz/fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 $(ARGS) \
			-artifact_prefix=$(BUILD)/fuzz/$*- $$corpus tests/fuzz/inputs/$* \
			2>$$corpus.log || { tail -n 60 $$corpus.log; exit 1; }; \
		echo "$*: $$(tail -n 1 $$corpus.log)"

$(BUILD)/fuzzer: $(call objects,tests/fuzz/fuzzer.c) $(FUZZ_OBJECTS) $(LIBRARY)
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(DAEMON_LIBS) $(PMCCTL_LIBS)

$(BUILD)/tests/unit/test_fuzz_inputs: $(FUZZ_OBJECTS)
$(BUILD)/tests/unit/test_fuzz_inputs: DAEMON_LIBS += $(PMCCTL_LIBS)
