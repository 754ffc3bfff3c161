# An image for CI: boshpack, a director's Ruby for ERB, and git. Its context is a folder with a release's Linux archives.
ARG BASE=docker.io/library/ruby:4.0-slim

FROM $BASE AS unpacked
ARG TARGETARCH
ADD boshpack-linux-$TARGETARCH.tar.gz /unpacked/

FROM $BASE
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    # CI systems mount a checkout that another user owns, which git would refuse to read.
    && git config --system safe.directory '*'
COPY --from=unpacked /unpacked/boshpack /usr/local/bin/
COPY --from=unpacked /unpacked/LICENSE /usr/local/share/doc/boshpack/
# With no entry point, a CI system can run its own shell here.
CMD ["boshpack", "--help"]
