package dev.muster.cli.swarm.plan;

import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_MOVED;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_PREPARING;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_STARTING;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_TAKING_PORTS;
import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;

import dev.muster.api.v1.Handover;
import dev.muster.api.v1.HandoverStage;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.SwarmEngine;
import dev.muster.api.v1.SwarmEngineContainer;
import dev.muster.api.v1.Task;
import dev.muster.api.v1.TaskState;
import dev.muster.cli.swarm.plan.SwarmInventory.Member;
import dev.muster.cli.swarm.plan.SwarmInventory.Parking;
import dev.muster.cli.swarm.plan.SwarmInventory.Source;
import dev.muster.cli.swarm.plan.SwarmInventory.SourceFile;
import dev.muster.cli.swarm.plan.SwarmInventory.SourceTask;
import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.rules.MusterLabels;
import dev.muster.store.v1.SwarmNetwork;
import dev.muster.store.v1.SwarmService;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/**
 * A swarm and a Muster cluster on two hosts, as plain values. Each follows an order only slowly.
 */
final class ModelClusters {
  final List<Member> members = new ArrayList<>();
  final Map<String, Node> nodes = new TreeMap<>();
  final Map<String, Source> sources = new TreeMap<>();
  final List<SourceTask> sourceTasks = new ArrayList<>();
  final Map<String, SwarmEngineContainer> containers = new HashMap<>();
  final List<SwarmNetwork> networks = new ArrayList<>();
  final Set<String> attached = new HashSet<>();
  final List<SourceFile> files = new ArrayList<>();
  final Map<String, Service> copies = new TreeMap<>();
  final Map<String, TaskState> copyStates = new HashMap<>();
  final Set<String> neverHealthy = new HashSet<>();
  long taskHistory = 5;

  ModelClusters() {
    for (String host : List.of("a", "b")) {
      members.add(new Member("swarm-" + host, host, true, "active", Map.of()));
      nodes.put(host, Node.newBuilder().setId(host).setName(host).setReady(true).build());
    }
  }

  /**
   * Adds a service from Docker's JSON, in which single quotes do, with a task on each host given.
   */
  void service(String name, String json, String... hosts) {
    SwarmService.Builder spec =
        DockerJsonReader.read(json.replace('\'', '"'), SwarmService.newBuilder()).setName(name);
    if (name.contains("_")) spec.putLabels(MusterLabels.STACK, name.replaceFirst("_.*", ""));
    if (!spec.hasMode()) spec.getModeBuilder().getReplicatedBuilder().setReplicas(hosts.length);
    spec.getTaskTemplateBuilder().getContainerSpecBuilder().setImage("app:1");
    sources.put(
        name, new Source(name, spec.build(), List.of(), List.of(), false, Optional.empty()));
    for (int at = 0; at < hosts.length; at++) task(name, at + 1, hosts[at], "running", "running");
  }

  void task(String service, int slot, String host, String desired, String state) {
    int number = sourceTasks.size();
    String id = "task" + number;
    sourceTasks.add(
        new SourceTask(
            id,
            service,
            slot,
            "swarm-" + host,
            desired,
            state,
            Instant.ofEpochSecond(number),
            true,
            false));
    containers.put(
        id,
        SwarmEngineContainer.newBuilder()
            .setTaskId(id)
            .setServiceId(service)
            .setRunning(state.equals("running"))
            .build());
  }

  void editContainer(String taskId, UnaryOperator<SwarmEngineContainer.Builder> edit) {
    containers.computeIfPresent(taskId, (id, old) -> edit.apply(old.toBuilder()).build());
  }

  SwarmInventory swarm() {
    return new SwarmInventory(
        "swarm-a",
        taskHistory,
        members,
        List.copyOf(sources.values()),
        sourceTasks,
        networks,
        attached,
        files);
  }

  MusterInventory muster() {
    Map<String, SwarmEngine> engines = new HashMap<>();
    for (String host : nodes.keySet()) {
      var engine = SwarmEngine.newBuilder().setSwarmNodeId("swarm-" + host);
      sourceTasks.stream()
          .filter(task -> task.nodeId().equals(engine.getSwarmNodeId()))
          .forEach(task -> engine.addContainers(containers.get(task.id())));
      engines.put(host, engine.build());
    }
    List<Task> tasks = new ArrayList<>();
    copyStates.forEach(
        (name, state) ->
            tasks.add(
                Task.newBuilder()
                    .setService(name)
                    .setState(state)
                    .setContainerId(state == TASK_STATE_PREPARED ? "" : "id")
                    .build()));
    return new MusterInventory(
        "here",
        List.copyOf(nodes.values()),
        engines,
        List.copyOf(copies.values()),
        tasks,
        List.of());
  }

  ImportPlan plan(String... names) {
    return new ImportPlanner(swarm(), muster()).plan(List.of(names), Set.of());
  }

  MoveStateMachine machine() {
    return new MoveStateMachine(
        new ImportPlanner(swarm(), muster()).group(sources.keySet()), swarm(), muster());
  }

  void apply(MoveStep step) {
    for (ServiceMove move : step.services()) {
      String name = move.name();
      switch (step.action()) {
        case CREATE ->
            copies.put(
                name,
                Service.newBuilder()
                    .setName(name)
                    .setWanted(1)
                    .setHandover(
                        Handover.newBuilder()
                            .setSource(move.fingerprint())
                            .setPortsCarried(true)
                            .setPortsBound(true))
                    .build());
        case PREPARE -> advance(name, HANDOVER_STAGE_PREPARING);
        case START ->
            advance(
                name,
                move.source().parked() ? HANDOVER_STAGE_TAKING_PORTS : HANDOVER_STAGE_STARTING);
        case TAKE_PORTS -> advance(name, HANDOVER_STAGE_TAKING_PORTS);
        case COMMIT -> advance(name, HANDOVER_STAGE_MOVED);
        case CANCEL -> copies.put(name, copies.get(name).toBuilder().setRemoving(true).build());
        case PARK -> setParking(name, Optional.of(new Parking("here", false, move.slots())));
        case UNPARK -> {
          setParking(name, Optional.of(new Parking("here", true, move.slots())));
          move.slots()
              .forEach(
                  slot ->
                      task(
                          name,
                          slot.slot(),
                          slot.nodeId().replace("swarm-", ""),
                          "running",
                          "running"));
        }
        case RESTORE -> setParking(name, Optional.empty());
        case WAIT, GO_BACK, END -> throw new AssertionError(step);
      }
    }
    if (step.action() == MoveStep.Action.WAIT) tick();
  }

  void setParking(String name, Optional<Parking> parking) {
    sources.put(
        name, new Source(name, sources.get(name).spec(), List.of(), List.of(), false, parking));
  }

  /** How many containers of the service run, in both clusters together. */
  long running(String name) {
    TaskState state = copyStates.getOrDefault(name, TASK_STATE_PREPARED);
    return runningInSwarm(name) + (state == TASK_STATE_PREPARED ? 0 : 1);
  }

  long runningInSwarm(String name) {
    return containers.values().stream()
        .filter(one -> one.getRunning() && one.getServiceId().equals(name))
        .count();
  }

  private void advance(String name, HandoverStage stage) {
    Service.Builder copy = copies.get(name).toBuilder();
    copy.getHandoverBuilder().setStage(stage);
    copies.put(name, copy.build());
    if (stage == HANDOVER_STAGE_PREPARING) copyStates.put(name, TASK_STATE_PREPARED);
    else copyStates.replace(name, TASK_STATE_PREPARED, TASK_STATE_STARTING);
  }

  /**
   * Swarm calls a task rejected before its container has stopped, as its constraint enforcer does.
   */
  private void tick() {
    sourceTasks.replaceAll(
        task -> {
          if (task.state().equals("rejected"))
            editContainer(task.id(), one -> one.setRunning(false));
          boolean stops = sources.get(task.serviceId()).parked() && task.state().equals("running");
          return stops
              ? new SourceTask(
                  task.id(),
                  task.serviceId(),
                  task.slot(),
                  task.nodeId(),
                  "shutdown",
                  "rejected",
                  task.createTime(),
                  true,
                  false)
              : task;
        });
    copies.values().removeIf(Service::getRemoving);
    copyStates.keySet().retainAll(copies.keySet());
    for (String name : copies.keySet()) {
      boolean portHeld = sources.get(name).spec().hasEndpointSpec() && runningInSwarm(name) > 0;
      if (!neverHealthy.contains(name) && !portHeld)
        copyStates.replace(name, TASK_STATE_STARTING, TASK_STATE_RUNNING);
    }
  }
}
