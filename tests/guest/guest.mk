# An emulated arm64 machine with real PMU and NIC drivers, and a ppc64le daemon for qemu-user.

GUEST       := $(BUILD)/guest
GUEST_CACHE ?= $(GUEST)/cache

GUEST_LIBRARIES        := $(filter lib%,$(shell deploy/packages list build))
GUEST_PACKAGES_ppc64el := $(GUEST_LIBRARIES)
GUEST_PACKAGES_arm64   := $(GUEST_LIBRARIES) linux-image-arm64 busybox-static ethtool iproute2 socat

# The stamp's name follows the list of packages, so that a changed list is fetched again.
GUEST_STAMP := .fetched-$(firstword $(shell echo $(GUEST_PACKAGES_arm64) | cksum))

# $(call cross,ARCHITECTURE,TRIPLET): the variables that make this Makefile build for it.
# The sysroot's headers go first, or they would mix with those of the cross compiler's own glibc.
sysroot = $(abspath $(GUEST_CACHE))/$(1)
cross   = BUILD=$(GUEST)/$(1) AR=$(2)-ar CC='$(2)-gcc --sysroot=$(sysroot) \
          -isystem $(sysroot)/usr/include/$(2) -isystem $(sysroot)/usr/include -L$(sysroot)/usr/lib/$(2) \
          -Wl,-rpath-link,$(sysroot)/usr/lib/$(2):$(sysroot)/lib/$(2)'

.PHONY: test-guest guest-tools guest-arm64 guest-ppc64el

test-guest: deps guest-arm64 guest-ppc64el ## Test on emulated arm64 (PMU, NICs) and ppc64le
	@$(SUBMAKE) all test-programs
	$(PYTEST) tests/guest $(ARGS)

guest-tools:
	@deploy/packages install guest

$(GUEST_CACHE)/%/$(GUEST_STAMP): | guest-tools
	@tests/guest/sysroot $* $(@D) $(GUEST_PACKAGES_$*)
	@touch $@

guest-arm64: $(GUEST_CACHE)/arm64/$(GUEST_STAMP) | guest-tools
	@$(SUBMAKE) $(call cross,arm64,aarch64-linux-gnu) all test-programs
	@ln -sfn $(call sysroot,arm64) $(GUEST)/arm64/sysroot
	@tests/guest/pack $(GUEST)/arm64

guest-ppc64el: $(GUEST_CACHE)/ppc64el/$(GUEST_STAMP) | guest-tools
	@$(SUBMAKE) $(call cross,ppc64el,powerpc64le-linux-gnu) $(GUEST)/ppc64el/pmc_exporter
	@ln -sfn $(call sysroot,ppc64el) $(GUEST)/ppc64el/sysroot
