package dev.muster.simulation;

/** Who proposed a batch, and whether a user's command caused it. */
record BatchAuthor(String name, boolean user) {}
