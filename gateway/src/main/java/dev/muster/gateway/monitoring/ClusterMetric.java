package dev.muster.gateway.monitoring;

import java.util.Locale;

/** The metrics that describe the whole cluster. The leader's gateway exports them. */
enum ClusterMetric {
  SERVICE_REPLICAS_WANTED("Tasks that a service should have"),
  SERVICE_REPLICAS_RUNNING("Wanted tasks that run and are healthy, on nodes that are heard"),
  SERVICE_REPLICAS_COMPLETED("Wanted tasks that have exited with 0 and are not to run again"),
  SERVICE_REVISION("A service's current revision"),
  SERVICE_ROLLOUT_STATE("1 for the state of a service's latest rollout"),
  SERVICE_ATTEMPTS("Containers that were tried for a service"),
  SERVICE_CONSECUTIVE_FAILURES(
      "The most attempts in a row that one of a service's tasks has failed"),
  SERVICE_PROBLEM("1 while this holds a service back, and 0 once it is history"),
  SERVICE_PROBLEM_TIMESTAMP_SECONDS("When a service last met this problem"),
  SERVICE_CPU_SECONDS("Processor time that a service's tasks have used"),
  SERVICE_CPU_LIMIT_CORES(
      "The sum of the processor limits of a service's measured tasks, or else of all"),
  SERVICE_MEMORY_BYTES("Memory that a service's tasks use, without inactive file cache"),
  SERVICE_MEMORY_LIMIT_BYTES(
      "The sum of the memory limits of a service's measured tasks, or else of all"),
  SERVICE_MEMORY_HIGHEST_RATIO("The largest share of its memory limit that one task uses"),
  SERVICE_NETWORK_RECEIVE_BYTES("Bytes that a service's tasks have received"),
  SERVICE_NETWORK_TRANSMIT_BYTES("Bytes that a service's tasks have sent"),
  SERVICE_RESTARTS("Containers of a service that were made in place of a task's earlier one"),
  SERVICE_UNMEASURED_TASKS("Tasks that may run, and whose use the service's figures lack"),
  TASKS("Tasks that are wanted or still stopping, by state and by what holds them back"),
  NODE_INFO("What a node is"),
  NODE_UP("Whether a node's agent is heard"),
  NODE_READY("Whether a node's agent and engine both answer"),
  NODE_MAINTENANCE("Whether a node is in maintenance"),
  NODE_UNENCRYPTED("Whether a node sends plain text to other nodes, though encryption is not off"),
  NODE_TASKS("Tasks on a node that have not finished"),
  NODE_CPU_CAPACITY_CORES("A node's processors"),
  NODE_CPU_RESERVED_CORES("Processors that a node's tasks have reserved"),
  NODE_MEMORY_CAPACITY_BYTES("A node's memory"),
  NODE_MEMORY_RESERVED_BYTES("Memory that a node's tasks have reserved"),
  PORT_LEASES("Published ports that services hold, or that nodes have yet to release"),
  BACKUP_OVERDUE("1 while a scheduled backup is overdue"),
  BACKUP_LAST_TIMESTAMP_SECONDS("When the latest scheduled backup was taken"),
  WEBHOOK_FAILING("1 while the latest attempt to deliver to a webhook has failed"),
  WEBHOOK_QUEUED_ALERTS("Starts and ends of alerts that a webhook has yet to accept"),
  WEBHOOK_DROPPED_ALERTS(
      "Alerts that a webhook was never told, because its queue was full or they were refused"),
  POOL_USED("Automatic ports, subnets or addresses that are taken"),
  POOL_SIZE("Automatic ports, subnets or addresses in all");

  private final String help;

  ClusterMetric(String help) {
    this.help = help;
  }

  String help() {
    return help;
  }

  String meterName() {
    return "muster." + name().toLowerCase(Locale.ROOT).replace('_', '.');
  }

  boolean isCounter() {
    return switch (this) {
      case SERVICE_ATTEMPTS,
          SERVICE_CPU_SECONDS,
          SERVICE_NETWORK_RECEIVE_BYTES,
          SERVICE_NETWORK_TRANSMIT_BYTES,
          SERVICE_RESTARTS,
          WEBHOOK_DROPPED_ALERTS ->
          true;
      default -> false;
    };
  }
}
