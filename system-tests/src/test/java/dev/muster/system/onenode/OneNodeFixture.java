package dev.muster.system.onenode;

import dev.muster.lab.Cluster;
import dev.muster.lab.Engine;
import dev.muster.lab.Host;
import dev.muster.lab.Lab;
import dev.muster.lab.Rest;

/** The shared cluster of one node, and the ways in which a test reaches it. */
abstract class OneNodeFixture {
  final Lab lab;
  final Cluster cluster;
  final Host host;
  final Engine engine;
  final Rest rest;

  OneNodeFixture(Lab lab, Cluster cluster) {
    this.lab = lab;
    this.cluster = cluster;
    host = cluster.host();
    engine = cluster.engine();
    rest = cluster.rest();
  }
}
