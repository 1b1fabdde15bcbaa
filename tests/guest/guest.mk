# Emulated arm64 and x86 machines with real PMU and NIC drivers, and a ppc64le daemon for qemu-user.

GUEST  := $(BUILD)/guest
GUESTS ?= 2

GUEST_LIBRARIES        := $(filter %-dev,$(shell deploy/packages list build))
GUEST_PACKAGES_ppc64el := $(GUEST_LIBRARIES)
GUEST_PACKAGES_arm64   := $(GUEST_LIBRARIES) linux-image-arm64 linux-image-6.12-arm64 busybox-static \
                          ethtool iproute2 socat
GUEST_PACKAGES_amd64   := linux-image-amd64 linux-image-6.12-amd64 busybox-static seabios qemu-system-data

sysroot   = $(call cached,$(1),echo $(GUEST_PACKAGES_$(1)))
LINUX_5  := $(call cached,linux-5.10,echo arm64)
X86_QEMU := $(call cached,qemu,cat tests/guest/x86/build-qemu tests/guest/x86/pmu.[ch])
X86_PERF := $(call cached,perf,cat tests/guest/x86/build-perf)

CACHED += $(call sysroot,arm64) $(call sysroot,ppc64el) $(LINUX_5) \
          $(if $(filter x86_64,$(shell uname -m)),$(X86_QEMU) $(X86_PERF) $(call sysroot,amd64))

# $(call cross,ARCHITECTURE,TRIPLET): the variables that make this Makefile build for it.
# The sysroot's headers go first, or they would mix with those of the cross compiler's own glibc.
cross = BUILD=$(GUEST)/$(1) AR=$(2)-ar CC='$(2)-gcc --sysroot=$(sysroot) \
        -isystem $(sysroot)/usr/include/$(2) -isystem $(sysroot)/usr/include -L$(sysroot)/usr/lib/$(2) \
        -Wl,-rpath-link,$(sysroot)/usr/lib/$(2):$(sysroot)/lib/$(2)'

.PHONY: test-guest guest-tools guest-arm64 guest-ppc64el guest-x86

test-guest: deps events guest-tools ## Test on emulated Intel, AMD and arm64 machines, and on ppc64le
	@$(SUBMAKE) all test-programs
	@$(MAKE) --no-print-directory guest-arm64 guest-ppc64el $(if $(filter x86_64,$(shell uname -m)),guest-x86)
	$(PYTEST) tests/guest -n $(GUESTS) --dist loadgroup $(ARGS)

guest-tools:
	@deploy/packages install guest

$(foreach name,arm64 ppc64el amd64,$(call sysroot,$(name))): ARCHITECTURE = $(firstword $(subst -, ,$(@F)))
$(foreach name,arm64 ppc64el amd64,$(call sysroot,$(name))):
	@$(call once,tests/guest/sysroot $(ARCHITECTURE) $@ $(GUEST_PACKAGES_$(ARCHITECTURE)))

# The oldest kernel that we claim is Debian 11's.
$(LINUX_5):
	@$(call once,SUITE=bullseye tests/guest/sysroot arm64 $@ linux-image-arm64)

$(X86_QEMU) $(X86_PERF): | guest-tools
	@deploy/packages install x86
	@$(call once,tests/guest/x86/build-$(firstword $(subst -, ,$(@F))) $@)

guest-arm64: $(call sysroot,arm64) $(LINUX_5) | guest-tools
	@$(SUBMAKE) $(call cross,arm64,aarch64-linux-gnu) all test-programs
	@ln -sfn $< $(GUEST)/arm64/sysroot
	@ln -sfn $(LINUX_5) $(GUEST)/arm64/sysroot-oldest
	@tests/guest/pack arm64 $(GUEST)/arm64 $(GUEST)/arm64 $(EVENTS)

guest-ppc64el: $(call sysroot,ppc64el) | guest-tools
	@$(SUBMAKE) $(call cross,ppc64el,powerpc64le-linux-gnu) $(GUEST)/ppc64el/pmc_exporter
	@ln -sfn $< $(GUEST)/ppc64el/sysroot

guest-x86: $(call sysroot,amd64) $(X86_QEMU) $(X86_PERF) | guest-tools
	@$(SUBMAKE) all test-programs
	@mkdir -p $(GUEST)/x86
	@ln -sfn $< $(GUEST)/x86/sysroot
	@ln -sfn $(X86_QEMU) $(GUEST)/x86/qemu
	@ln -sfn $(X86_PERF) $(GUEST)/x86/perf
	@tests/guest/pack x86 $(GUEST)/x86 $(BUILD) $(EVENTS)
