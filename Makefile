# `make help` lists the targets.

VERSION  := 0.2.0
REVISION := $(shell git rev-parse --short HEAD 2>/dev/null || echo unknown)
BUILD    ?= build
SERVERS  ?= $(BUILD)/servers
CLANG    ?= clang
PYTHON   ?= /usr/bin/python3
SUBMAKE   = $(MAKE) --no-print-directory -j$$(nproc)

CFLAGS  ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
LDFLAGS ?= -Wl,-z,relro,-z,now
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DHASH_NONFATAL_OOM=1 -Iinclude -I.
COMPILE   = $(CC) $(LANGUAGE) $(WARNINGS) -pthread $(CPPFLAGS) $(CFLAGS)
LINK      = $(CC) -pthread $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

DAEMON_LIBS := -lmicrohttpd -lgnutls -lpfm -ljansson -lyaml -ldeflate -lmnl -lcrypt -lcap -lbpf -lm
PMCCTL_LIBS := -lcurl -ljansson -lsmartcols -lresolv -lm

sources = $(sort $(shell find $(1) -name '*.c' ! -name '*.bpf.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

PMCCTL_SOURCES  := $(call sources,exporter/pmcctl)
DAEMON_SOURCES  := $(filter-out $(PMCCTL_SOURCES),$(call sources,collectors exporter))
LIBRARY         := $(BUILD)/libpmc.a
PROGRAMS        := $(BUILD)/pmc_exporter $(BUILD)/pmcctl

.PHONY: all run deps cache help clean
.SECONDARY:
.DELETE_ON_ERROR:

# What is built under sudo goes back to the checkout's owner, who can then still build.
GIVE_BACK = [ -z "$$SUDO_UID" ] || [ "$$(id -u)" != 0 ] || chown -hR --reference=. $(BUILD)

# What takes long to fetch or build, and is not ours, is kept here.
GUEST_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pmc_exporter

# $(call cached,NAME,COMMAND): a path in the cache that changes with what the command prints,
# so that checkouts can share the cache and none gets what another's recipe made.
cached = $(abspath $(GUEST_CACHE))/$(1)-$(firstword $(shell $(2) | cksum))

# $(call once,COMMAND): makes the target, unless another checkout has done so meanwhile.
once = mkdir -p $(@D) && flock $@.lock sh -c '[ -e $@ ] || $(1)'

all: $(PROGRAMS) ## Build the daemon and its client
	@$(GIVE_BACK)

run: ## Install missing packages, build, and serve with the defaults (ARGS adds flags)
	@deploy/packages install build
	@$(SUBMAKE) all
	@$(MAKE) -s --no-print-directory events-if-useful
	$(BUILD)/pmc_exporter $(EVENTS_FLAG) $(ARGS)

deps: ## Install the packages for building and testing
	@deploy/packages install build test
	@deploy/packages unpack $(SERVERS)
	@mkdir -p $(BUILD); $(GIVE_BACK)

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
		awk -F'|' '{printf "  %-14s %s\n", $$1, $$2}'

clean: ## Remove what was built
	rm -rf $(BUILD)

$(BUILD)/libraries.ok:
	@deploy/packages check $(CC) $(CPPFLAGS) $(CFLAGS)
	@mkdir -p $(@D) && touch $@

$(BUILD)/obj/%.o: %.c | $(BUILD)/libraries.ok
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) $(DEFINES) -MMD -MP -c -o $@ $<

# The BPF programs are built into the daemon. They are the same for every little-endian host.
# Debian keeps <asm/types.h> in a folder for each architecture, and any of them will do.
BPF_FLAGS   := -target bpfel -O2 -g $(addprefix -idirafter ,$(wildcard /usr/include/*-linux-gnu))
BPF_SOURCES := $(shell find collectors -name '*.bpf.c')
BPF_LOADERS := $(call objects,$(BPF_SOURCES:.bpf.c=.c))

# Older kernels accept a loop only if a jump closes it, and clang's reordering of blocks can leave
# one that falls through to its head.
BPF_LAYOUT := -mllvm -disable-block-placement

$(BUILD)/obj/%.bpf.o: %.bpf.c | $(BUILD)/libraries.ok
	@mkdir -p $(@D)
	@echo "  BPF $<"
	@$(CLANG) $(BPF_FLAGS) $(BPF_LAYOUT) -Wall -Werror -fdebug-prefix-map=$(CURDIR)=. -MMD -MP -c -o $@ $<

# NAME.c embeds what NAME.bpf.c compiles to.
$(BPF_LOADERS): %.o: %.bpf.o
$(BPF_LOADERS): DEFINES = -Wa,-I$(@D)

# Rewritten only when the revision moves, so that only then is the version compiled again.
$(BUILD)/revision: FORCE
	@mkdir -p $(@D); echo $(VERSION) $(REVISION) | cmp -s - $@ || echo $(VERSION) $(REVISION) >$@
.PHONY: FORCE

VERSION_DEFINES := -DPMC_VERSION='"$(VERSION)"' -DPMC_REVISION='"$(REVISION)"'
$(BUILD)/obj/exporter/common/version.o: DEFINES := $(VERSION_DEFINES)
$(BUILD)/obj/exporter/common/version.o: $(BUILD)/revision

$(LIBRARY): $(call objects,$(filter-out exporter/main.c,$(DAEMON_SOURCES)))
	@rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/pmc_exporter: $(call objects,exporter/main.c) $(LIBRARY)
	@echo "  LD  $@"
	@$(LINK) -o $@ $^ $(LDLIBS) $(DAEMON_LIBS)

$(BUILD)/pmcctl: $(call objects,$(PMCCTL_SOURCES)) $(LIBRARY)
	@echo "  LD  $@"
	@$(LINK) -o $@ $^ $(LDLIBS) $(PMCCTL_LIBS)

include exporter/page/page.mk
-include exporter/pmcctl/pmcctl.mk
include deploy/events.mk deploy/install.mk deploy/dist/dist.mk tests/tests.mk
-include tests/kubernetes/kubernetes.mk

# Most of these keep only one CPU busy, so CI makes them side by side.
cache: $(CACHED) events

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
