package dev.muster.agent.ingress;

/** One published port of one service: what tasks take turns on. */
record ServicePortKey(String service, ListenAddress address) {}
