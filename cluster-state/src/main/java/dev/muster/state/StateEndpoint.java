package dev.muster.state;

/** The address and ports of a manager's ledger member and of its TLS tunnel to Hazelcast. */
public record StateEndpoint(String host, int ledgerPort, int tunnelPort) {}
