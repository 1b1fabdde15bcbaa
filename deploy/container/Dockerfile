# From the top of the repository: docker build -f deploy/container/Dockerfile -t pmc_exporter .

FROM debian:12-slim AS build
WORKDIR /src
COPY deploy/packages deploy/
RUN deploy/packages install build && apt-get -qq install --no-install-recommends dpkg-dev git make
COPY . .
# Set it where there is no .git folder, as in a worktree or an unpacked archive.
ARG REVISION
RUN { [ ! -d .git ] || mkdir -p .git/objects; } && make deb ${REVISION:+REVISION=$REVISION}

FROM debian:12-slim
RUN --mount=from=build,source=/src/build,target=/mnt \
    apt-get -qq update && apt-get -qq install --no-install-recommends /mnt/*.deb && \
    rm -rf /var/lib/apt/lists/*

# It stays root: a container's other users get none of the capabilities that counting needs.
EXPOSE 10762
ENTRYPOINT ["pmc_exporter", "--config.file=/etc/pmc_exporter/pmc_exporter.yml"]
CMD ["--web.listen-address=:10762"]
