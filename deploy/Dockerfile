# One image with the command line, the server and the worker. From the root of the checkout:
#   docker build --file deploy/Dockerfile --tag talweg .

# Debian 12, or an image made from it.
ARG BASE_IMAGE=debian:12-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /src
COPY scripts/packages.txt scripts/setup.sh scripts/
RUN bash -c 'source scripts/setup.sh && install_packages build' && apt-get clean
COPY . .
RUN export CCACHE_DISABLE=1 \
 && cmake --preset default -DBUILD_TESTING=OFF \
 && cmake --build --preset default --parallel "$(nproc)" \
      --target talweg talweg-server talweg-worker \
 && cmake --install build --component talweg --strip --prefix /out/local \
 && rm -r build
RUN deploy/runtime-packages /out/local/bin/* >/out/packages.txt

# It needs only /out of the stage above, which the tests fill from the host's build.
FROM ${BASE_IMAGE} AS runtime
COPY --from=build /out/packages.txt /usr/local/share/talweg/
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive xargs --arg-file=/usr/local/share/talweg/packages.txt \
      apt-get install -qq --yes --no-install-recommends \
 && apt-get clean && rm -rf /var/lib/apt/lists/*
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --home-dir /var/lib/talweg --shell /usr/sbin/nologin talweg \
 && install --directory --owner talweg --group talweg --mode 700 /var/lib/talweg /credentials
COPY --from=build /out/local /usr/local
# This makes /var/lib/talweg the default --state-dir.
ENV XDG_STATE_HOME=/var/lib
USER 10001:10001
EXPOSE 7070
CMD ["talweg", "--help"]
