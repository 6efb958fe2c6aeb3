package dev.muster.system.threenodes;

import dev.muster.lab.Cluster;
import dev.muster.lab.Fleet;
import dev.muster.lab.Lab;
import dev.muster.lab.Rest;

/** The shared cluster of three nodes, and the ways in which a test reaches it. */
abstract class ThreeNodeFixture {
  final Lab lab;
  final Fleet fleet;
  final Cluster manager;
  final Cluster worker;
  final Rest rest;

  ThreeNodeFixture(Lab lab, Fleet fleet) {
    this.lab = lab;
    this.fleet = fleet;
    manager = fleet.manager();
    worker = fleet.kernelWorker();
    rest = fleet.rest();
  }
}
