# The Helm chart on a real node. `make test-deploy test-kubernetes` builds the image once for both.

KUBERNETES       := $(BUILD)/kubernetes
KUBERNETES_TOOLS := $(call cached,kubernetes,cat tests/kubernetes/tools)
KUBERNETES_PATH   = PATH="$(KUBERNETES_TOOLS)/bin:$(KUBERNETES_TOOLS)/usr/bin:$$PATH"
CACHED           += $(KUBERNETES_TOOLS)/whole

# The last release that had a DaemonSet in place of the chart. A shallow clone has none.
DAEMONSET_RELEASE := $(DEPLOY)/release-3777ffd

.PHONY: test-kubernetes kubernetes-images

test-kubernetes: deps deploy-images kubernetes-images ## Install the Helm chart on a real Kubernetes node (needs root)
	@rm -f $(KUBERNETES)/pmc_exporter.tar
	@$(DEPLOY_PATH) CONTAINERS_CONF=$(DEPLOY)/containers.conf CONTAINERS_STORAGE_CONF=$(DEPLOY)/storage.conf \
		buildah push --quiet --signature-policy $(DEPLOY)/policy.json pmc_exporter \
		docker-archive:$(KUBERNETES)/pmc_exporter.tar:localhost/pmc_exporter:$(VERSION)
	$(KUBERNETES_PATH) $(PYTEST) tests/kubernetes $(ARGS)

$(KUBERNETES_TOOLS)/whole: | deploy-tools
	@mkdir -p $(GUEST_CACHE) && flock $(@D).lock sh -c '[ -e $@ ] || tests/kubernetes/tools $(@D)'

kubernetes-images: $(KUBERNETES_TOOLS)/whole $(DAEMONSET_RELEASE) $(BUILD)/tests/programs/tally
	@mkdir -p $(KUBERNETES)
	@$(KUBERNETES_PATH) tests/kubernetes/image $(abspath $(KUBERNETES))/work.tar localhost/work:1 \
		'["sleep", "infinity"]' $(BUILD)/tests/programs/tally
	@[ ! -d $(DAEMONSET_RELEASE)/build ] || $(KUBERNETES_PATH) tests/kubernetes/image \
		$(abspath $(KUBERNETES))/release.tar localhost/release:1 \
		'["pmc_exporter", "--config.file=/etc/pmc_exporter/pmc_exporter.yml"]' $(DAEMONSET_RELEASE)/build/pmc_exporter
