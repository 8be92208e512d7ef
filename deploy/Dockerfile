# One image with talweg, talweg-server and talweg-worker. From the root of the checkout:
#   docker build --file deploy/Dockerfile --tag talweg .

# Debian 12, or an image made from it.
ARG BASE_IMAGE=debian:12-slim
# An earlier image of the `build` stage, so that only changed files are compiled.
ARG PREVIOUS_BUILD=toolchain

FROM ${BASE_IMAGE} AS toolchain
WORKDIR /src
COPY scripts/packages.txt scripts/setup.sh scripts/
RUN bash -c 'source scripts/setup.sh && install_packages build' && apt-get clean && mkdir /ccache

FROM ${PREVIOUS_BUILD} AS previous

FROM toolchain AS build
ENV CCACHE_DIR=/ccache CCACHE_MAXSIZE=200M
COPY . .
# Last, since Docker's legacy builder fails on a COPY after one that changed nothing.
COPY --from=previous /ccache /ccache
RUN cmake --preset default -DBUILD_TESTING=OFF \
 && cmake --build --preset default --parallel "$(nproc)" \
      --target talweg talweg-server talweg-worker \
 && install --strip -D --target-directory=/out/bin \
      build/bin/talweg build/bin/talweg-server build/bin/talweg-worker \
 && rm -r build
# The packages that own the libraries which the programs link.
RUN objdump --private-headers /out/bin/* | awk '$1 == "NEEDED" { print "*/" $2 }' \
  | xargs dpkg --search | cut -d: -f1 | sort -u >/out/packages.txt

FROM ${BASE_IMAGE} AS runtime
COPY --from=build /out/packages.txt /usr/local/share/talweg/
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive xargs --arg-file=/usr/local/share/talweg/packages.txt \
      apt-get install -qq --yes --no-install-recommends \
 && apt-get clean && rm -rf /var/lib/apt/lists/*
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --home-dir /var/lib/talweg --shell /usr/sbin/nologin talweg \
 && install --directory --owner talweg --group talweg --mode 700 /var/lib/talweg /credentials
COPY --from=build /out/bin /usr/local/bin
# This makes /var/lib/talweg the default --state-dir.
ENV XDG_STATE_HOME=/var/lib
USER 10001:10001
EXPOSE 7070
CMD ["talweg", "--help"]
