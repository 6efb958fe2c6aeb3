package dev.muster.agent.ingress;

/** Identifies one published port of one service. Traffic is balanced separately for each key. */
record ServicePortKey(String service, ListenAddress address) {}
