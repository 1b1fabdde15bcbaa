# perf's tables of events and metrics. The daemon finds them beside itself.

ifeq ($(origin EVENTS),undefined)
EVENTS := $(BUILD)/events
else ifeq ($(wildcard $(EVENTS)/*/mapfile.csv),)
$(error EVENTS=$(EVENTS) has no tables: name a copy of Linux's tools/perf/pmu-events/arch, \
        or leave EVENTS unset to download them)
else
EVENTS_FLAG := --path.events=$(EVENTS)
endif

.PHONY: events events-if-possible events-if-useful

events: ## Fetch perf's tables of vendor events and metrics from Debian's kernel source
	@[ -d $(EVENTS) ] || deploy/events $(EVENTS)
	@mkdir -p $(BUILD); $(GIVE_BACK)

events-if-possible:
	@$(MAKE) -s --no-print-directory events || \
		echo "Going on without perf's tables: vendor events and metrics will be missing." >&2

# They are of no use without a core PMU, which is called cpu or has a list of CPUs.
PMUS ?= /sys/bus/event_source/devices
events-if-useful: $(if $(wildcard $(PMUS)/cpu $(PMUS)/*/cpus),events-if-possible)
