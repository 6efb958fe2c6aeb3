ARG MAVEN_IMAGE=maven:3.9-eclipse-temurin-17
ARG JRE_IMAGE=eclipse-temurin:17-jre

FROM ${MAVEN_IMAGE} AS build
COPY . /checkout
RUN /checkout/compose/bin/unpack /opt/muster

FROM ${JRE_IMAGE}
# The agent programs the host's network with three of these, and health checks use curl.
RUN for program in curl ip nft iptables; do command -v $program || missing=yes; done; \
    [ -z "$missing" ] || { \
      apt-get update && \
      apt-get install -y --no-install-recommends curl iproute2 nftables iptables && \
      rm -rf /var/lib/apt/lists/*; }
COPY --from=build /opt/muster /opt/muster
COPY compose/bin/run-agent compose/bin/run-names compose/bin/export-admin /usr/local/bin/
ENV MUSTER_HOME=/var/lib/muster PATH=/opt/muster/bin:$PATH
ENTRYPOINT ["muster"]
CMD ["--help"]
