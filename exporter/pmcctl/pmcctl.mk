# pmcctl's man page, from its table of commands. The completion reads that table as it runs.

# A cross build names a pmcctl that runs here, or puts an emulator before its own.
PMCCTL_FOR_BUILD ?= $(BUILD)/pmcctl

$(BUILD)/pmcctl.1: docs/man/pmcctl.1.in docs/man/make-pmcctl $(BUILD)/pmcctl
	@echo "  MAN $@"
	@docs/man/make-pmcctl $(PMCCTL_FOR_BUILD) >$@
