# Installing and packaging.

PREFIX     ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX:/=)),/etc,$(PREFIX)/etc)
MAINTAINER ?= Local build <root@localhost>
DEB_FOLDER ?= $(BUILD)

# SOURCE:PLACE, under PREFIX.
EXAMPLES  := $(shell find deploy/prometheus deploy/grafana deploy/slurm -type f)
INSTALLED := $(foreach program,$(PROGRAMS),$(program):bin/$(notdir $(program))) \
             $(BUILD)/pmc_exporter.service:lib/systemd/system/pmc_exporter.service \
             docs/man/pmc_exporter.8:share/man/man8/pmc_exporter.8 \
             $(BUILD)/pmcctl.1:share/man/man1/pmcctl.1 \
             deploy/completion/pmcctl:share/bash-completion/completions/pmcctl \
             $(foreach page,$(wildcard docs/*.*),$(page):$(page:docs/%=share/doc/pmc-exporter/%)) \
             $(foreach file,$(EXAMPLES),$(file):$(file:deploy/%=share/pmc_exporter/%))
# The same, under SYSCONFDIR.
SETTINGS  := deploy/pmc_exporter.yml:pmc_exporter/pmc_exporter.yml \
             deploy/systemd/default:default/pmc_exporter
TABLES    := $(PREFIX)/share/pmc_exporter/events
FOLDERS   := $(PREFIX)/share/pmc_exporter $(PREFIX)/share/doc/pmc-exporter \
             $(SYSCONFDIR)/pmc_exporter

# $(call each,LIST,FOLDER,COMMAND) runs a command with $from and $to set for each entry.
each = set -e; for entry in $(1); do \
           from=$${entry%:*} to="$(DESTDIR)$(2)/$${entry\#\#*:}"; $(3); done

.PHONY: install uninstall deb

install: all $(BUILD)/pmcctl.1 events-if-possible ## Install under PREFIX (/usr/local), keeping any settings that are there
	@rm -f $(BUILD)/pmc_exporter.service # an earlier install may have left it to root
	@sed 's|@PREFIX@|$(PREFIX)|g; s|@SYSCONFDIR@|$(SYSCONFDIR)|g' \
		deploy/systemd/pmc_exporter.service.in >$(BUILD)/pmc_exporter.service
	@$(GIVE_BACK)
	@$(call each,$(INSTALLED),$(PREFIX),\
		install -D -m $$([ -x $$from ] && echo 755 || echo 644) $$from "$$to")
	@[ ! -d $(EVENTS) ] || { to="$(DESTDIR)$(TABLES)" && rm -rf "$$to" && \
		cp -RLT $(EVENTS) "$$to" && chmod -R u=rwX,go=rX "$$to"; }
	@$(call each,$(SETTINGS),$(SYSCONFDIR),[ -e "$$to" ] || install -D -m 644 $$from "$$to")
	@[ -n "$(DESTDIR)" ] || echo "Installed under $(PREFIX). To run it as a service:" \
		"systemctl enable --now $(PREFIX)/lib/systemd/system/pmc_exporter.service"

uninstall: ## Remove what install put there, but for settings that were edited
	@$(call each,$(INSTALLED),$(PREFIX),rm -f "$$to")
	@rm -rf "$(DESTDIR)$(TABLES)"
	@$(call each,$(SETTINGS),$(SYSCONFDIR),if cmp -s $$from "$$to"; then rm "$$to"; \
		elif [ -e "$$to" ]; then echo "Keeping $$to: it was edited"; fi)
	@for folder in $(FOLDERS); do \
		[ ! -d "$(DESTDIR)$$folder" ] || find "$(DESTDIR)$$folder" -type d -empty -delete; done

deb: ## Install missing packages, and build Debian packages of the programs and the tables in build/
	@deploy/packages install build deb
	@rm -rf $(BUILD)/deb
	@$(SUBMAKE) install DESTDIR=$(BUILD)/deb/root PREFIX=/usr SYSCONFDIR=/etc
	@deploy/debian/pack $(BUILD)/deb/root $(DEB_FOLDER) $(VERSION) "$(MAINTAINER)"
