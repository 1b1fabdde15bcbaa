# The container files and the package's upgrade under podman, and the dashboards under Grafana's types.

DEPLOY      := $(BUILD)/deploy
DEPLOY_BASE := $(call cached,debian,cat tests/deploy/build-base).tar
DEPLOY_PATH  = PATH="$$PATH:$(abspath $(GUEST_CACHE))/containers/bin"

# The oldest release whose package must upgrade to this one. A shallow clone has none.
RELEASE := c08b56c

.PHONY: test-deploy deploy-tools deploy-images

test-deploy: deps deploy-images $(DEPLOY)/grafana/node_modules ## Run the image, upgrade the package, check the dashboards (needs root)
	$(DEPLOY_PATH) $(PYTEST) tests/deploy $(ARGS)

deploy-tools:
	@[ "$$(id -u)" = 0 ] || { echo "Containers that count need root: sudo make test-deploy" >&2; exit 1; }
	@deploy/packages install deploy
	@deploy/packages containers $(GUEST_CACHE)/containers

$(DEPLOY_BASE): | deploy-tools
	@$(call once,tests/deploy/build-base $@)

deploy-images: $(DEPLOY_BASE) $(DEPLOY)/release | deploy-tools
	@$(MAKE) --no-print-directory deb
	@$(DEPLOY_PATH) tests/deploy/build-images $(DEPLOY) $(DEPLOY_BASE)

$(DEPLOY)/release:
	@rm -rf $@.part && mkdir -p $@.part
	@if git cat-file -e $(RELEASE) 2>/dev/null; then git archive $(RELEASE) | tar x -C $@.part && \
		env -u MAKEFLAGS make -s -C $@.part deb CFLAGS=-O0 REVISION=$(RELEASE) >/dev/null; fi
	@mv $@.part $@

$(DEPLOY)/grafana/node_modules: tests/deploy/grafana/package.json tests/deploy/grafana/package-lock.json \
                                | deploy-tools
	@install -D -m 644 -t $(@D) $^
	@cd $(@D) && npm ci --silent --ignore-scripts
