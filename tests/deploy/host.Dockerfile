# A Debian host with systemd, on which to install the packages and the tarball.
FROM localhost/pmc_exporter
RUN dpkg --purge pmc-exporter pmc-exporter-events && \
    apt-get -qq update && apt-get -qq install --no-install-recommends rpm systemd && \
    rm -rf /var/lib/apt/lists/*
ENTRYPOINT ["/lib/systemd/systemd"]
CMD []
