# The tarball and the rpm, which bring their own libraries and need only glibc 2.28.

DIST           := $(BUILD)/dist
DIST_ARCH      := $(patsubst x86_64,amd64,$(patsubst aarch64,arm64,$(shell uname -m)))
DIST_NAME      := pmc_exporter-$(VERSION).linux-$(DIST_ARCH)
DIST_TARBALL   := $(BUILD)/$(DIST_NAME).tar.gz
DIST_LIBRARIES := $(call cached,dist,cat deploy/dist/libraries)
DIST_BUILD     := $(DIST)/$(notdir $(DIST_LIBRARIES))
CACHED         += $(DIST_LIBRARIES)

# An RPATH, unlike a RUNPATH, also serves the libraries' own needs, and goes before a cluster's
# LD_LIBRARY_PATH. A program with file capabilities may not use $ORIGIN, so the usual places follow.
DIST_RPATH := $$$$ORIGIN/../lib/pmc_exporter:/usr/lib/pmc_exporter:/usr/local/lib/pmc_exporter
DIST_FLAGS  = BUILD=$(DIST_BUILD) CC=$(DIST_LIBRARIES)/cc EVENTS=$(EVENTS) \
              LDFLAGS='$(LDFLAGS) -Wl,--disable-new-dtags,-rpath,"\$(DIST_RPATH)"' \
              PMCCTL_FOR_BUILD='env LD_LIBRARY_PATH=$(DIST_LIBRARIES)/lib $(DIST_BUILD)/pmcctl'

.PHONY: dist dist-tools rpm

# The unit is for a tarball that is unpacked into /usr/local, and the settings wait in share/.
dist: $(DIST_LIBRARIES) | dist-tools ## Build a tarball for any Linux with glibc 2.28 or later, in build/ (needs micromamba)
	@$(MAKE) -s --no-print-directory events
	@rm -rf $(DIST)/stage
	@$(SUBMAKE) $(DIST_FLAGS) install DESTDIR=$(DIST)/stage PREFIX=/usr/local SYSCONFDIR=/etc
	@mv $(DIST)/stage/usr/local $(DIST)/stage/$(DIST_NAME)
	@mv $(DIST)/stage/etc $(DIST)/stage/$(DIST_NAME)/share/pmc_exporter/
	@deploy/dist/pack $(DIST)/stage/$(DIST_NAME) $(DIST_LIBRARIES) $(DIST_TARBALL)
	@$(GIVE_BACK)

rpm: dist ## Build an rpm of the same files, in build/
	@deploy/packages install rpm
	@deploy/dist/rpm $(DIST_TARBALL) $(VERSION) $(BUILD)
	@$(GIVE_BACK)

dist-tools:
	@deploy/packages install build dist

$(DIST_LIBRARIES): | dist-tools
	@$(call once,deploy/dist/libraries $@)
