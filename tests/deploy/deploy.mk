# Each way onto a server: a bare Debian 13, the tarball on glibc 2.28, and under podman the packages
# and the container files. Also the dashboards under Grafana's types.

DEPLOY      := $(BUILD)/deploy
DEBIAN_12   := $(call cached,bookworm,cat tests/deploy/build-base).tar
DEBIAN_13   := $(call cached,trixie,cat tests/deploy/build-base).tar
DEPLOY_PATH  = PATH="$$PATH:$(abspath $(GUEST_CACHE))/containers/bin"
CACHED      += $(DEBIAN_12) $(DEBIAN_13)

# The releases whose packages must upgrade to this one. A shallow clone has none.
RELEASES := c08b56c 3777ffd

.PHONY: test-deploy deploy-tools deploy-images deploy-debian-13 deploy-glibc

test-deploy: deps deploy-images deploy-debian-13 deploy-glibc $(DEPLOY)/grafana/node_modules ## Test the tarball, the packages, the image and Debian 13 (needs root)
	$(DEPLOY_PATH) $(PYTEST) tests/deploy $(ARGS)

deploy-tools:
	@[ "$$(id -u)" = 0 ] || { echo "Containers that count need root: sudo make test-deploy" >&2; exit 1; }
	@deploy/packages install deploy
	@deploy/packages containers $(GUEST_CACHE)/containers

$(DEBIAN_12) $(DEBIAN_13): | deploy-tools
	@$(call once,tests/deploy/build-base $(firstword $(subst -, ,$(@F))) $@)

deploy-images: $(DEBIAN_12) $(RELEASES:%=$(DEPLOY)/release-%) | deploy-tools
	@$(MAKE) --no-print-directory deb
	@$(SUBMAKE) -s test-programs
	@$(DEPLOY_PATH) tests/deploy/build-images $(DEPLOY) $(DEBIAN_12)

deploy-debian-13: $(DEBIAN_13)
	@tests/deploy/bare-debian $(DEPLOY)/debian-13 $<

deploy-glibc: rpm
	@mkdir -p $(DEPLOY)
	@ln -sfn $(DIST_LIBRARIES)/sysroot/lib64 $(DEPLOY)/glibc-2.28

# EVENTS is a folder that cannot be made, so that a release goes on without fetching its tables.
$(DEPLOY)/release-%:
	@rm -rf $@.part && mkdir -p $@.part
	@if git cat-file -e $* 2>/dev/null; then git archive $* | tar x -C $@.part && \
		env -u MAKEFLAGS make -s -C $@.part deb CFLAGS=-O0 REVISION=$* EVENTS=/dev/null/none \
			>$@.part/log 2>&1 || { cat $@.part/log; exit 1; }; fi
	@mv $@.part $@

$(DEPLOY)/grafana/node_modules: tests/deploy/grafana/package.json tests/deploy/grafana/package-lock.json \
                                | deploy-tools
	@install -D -m 644 -t $(@D) $^
	@cd $(@D) && npm ci --silent --ignore-scripts
