package dev.muster.simulation;

import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.store.v1.StrayKind.STRAY_KIND_CONTAINER;

import dev.muster.agent.lifecycle.StaleMessageRules;
import dev.muster.agent.lifecycle.TaskStateMachine;
import dev.muster.agent.session.OpenReporter;
import dev.muster.api.v1.Problem;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.JournalRecord;
import dev.muster.protocol.v1.Listener;
import dev.muster.protocol.v1.Report;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ListenerStatus;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.Stray;
import dev.muster.store.v1.TaskStatus;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * One simulated agent process, from start to death. Its ingress and networks apply new assignments
 * instantly.
 */
final class SimAgent {
  private static final long TICK = 1_000;
  private static final int TICKS_UNANSWERED = 3;

  final SimHost host;
  final SimProcess life;
  final SimImagePulls pulls;
  Assignments assignments = Assignments.getDefaultInstance();
  private final Simulation sim;
  private final Map<String, SimTaskRunner> runners = new LinkedHashMap<>();
  private final List<Runnable> afterWrite = new ArrayList<>();
  private final Runnable write;
  private final Runnable survey;
  private final Runnable report;
  private List<Stray> strays = List.of();
  private Optional<Problem> engineProblem = Optional.empty();
  private Instant engineStart = Instant.EPOCH;
  private SimAgentSession session;
  private OpenReporter reporter;
  private int unanswered = TICKS_UNANSWERED;
  private boolean looked;
  private boolean unwritten;
  private boolean leaving;

  SimAgent(Simulation sim, SimHost host) {
    this.sim = sim;
    this.host = host;
    life = new SimProcess(sim.time);
    pulls = new SimImagePulls(sim, this);
    write = life.merging(() -> sim.dice.between(1, 20), this::write);
    survey = life.merging(sim.dice::delay, this::survey);
    report = life.merging(sim.dice::delay, this::report);
  }

  void start() {
    follow(host.disk.getAssignments(), host.disk.getTasksList());
    life.every(TICK, this::tick);
  }

  boolean hasLooked() {
    return looked;
  }

  boolean engineIsDown() {
    return engineProblem.isPresent();
  }

  void receive(SimAgentSession from, Assignments given) {
    if (from == session) receive(given);
  }

  /**
   * Those of one index differ only in what agents have observed, and a stream keeps their order.
   */
  void receiveAgain(Assignments given) {
    if (given.getPosition().getIndex() < assignments.getPosition().getIndex()) receive(given);
  }

  void dismiss() {
    sim.trace.note(host.id, "is dismissed");
    leaving = true;
    journalChanged();
    follow(Assignments.newBuilder().setPosition(assignments.getPosition()).build(), List.of());
  }

  void containerChanged(String taskId) {
    life.after(
        sim.dice.delay(),
        () -> {
          SimTaskRunner runner = runners.get(taskId);
          if (runner == null) survey.run();
          else runner.containerChanged();
        });
  }

  void wakeAll() {
    runners.values().forEach(SimTaskRunner::wake);
  }

  void journalChanged() {
    unwritten = true;
    write.run();
  }

  void afterWrite(Runnable action) {
    if (unwritten) afterWrite.add(action);
    else action.run();
  }

  private void receive(Assignments given) {
    if (leaving || StaleMessageRules.isOutdated(given.getPosition(), assignments.getPosition()))
      return;
    sim.trace.note(host.id, "is assigned", given.getPosition().getIndex());
    journalChanged();
    follow(given, List.of());
  }

  private void follow(Assignments given, List<TaskCheckpoint> kept) {
    assignments = given;
    Map<String, Template> templates = new HashMap<>();
    given.getTemplatesList().forEach(template -> templates.put(template.getId(), template));
    Set<String> assigned = new HashSet<>();
    for (TaskAssignment task : given.getTasksList()) {
      assigned.add(task.getId());
      runners
          .computeIfAbsent(task.getId(), id -> new SimTaskRunner(sim, this, memory(id, kept)))
          .assign(task, templates.get(task.getTemplateId()));
    }
    runners.forEach(
        (id, runner) -> {
          if (!assigned.contains(id)) runner.close();
        });
    runners.keySet().retainAll(assigned);
    survey.run();
  }

  private TaskCheckpoint memory(String taskId, List<TaskCheckpoint> kept) {
    return kept.stream()
        .filter(memory -> memory.getStatus().getTaskId().equals(taskId))
        .findFirst()
        .orElseGet(() -> TaskStateMachine.initialCheckpoint(taskId, sim.time.now()));
  }

  private void write() {
    unwritten = false;
    JournalRecord.Builder journal = JournalRecord.newBuilder().setAssignments(assignments);
    runners.values().forEach(runner -> journal.addTasks(runner.memory));
    host.disk = journal.build();
    report.run();
    List<Runnable> actions = List.copyOf(afterWrite);
    afterWrite.clear();
    actions.forEach(Runnable::run);
  }

  private void survey() {
    if (!host.engine.answers() || !assignments.hasPosition()) return;
    List<Stray> found = new ArrayList<>();
    for (SimContainer box : host.engine.boxes.values()) {
      String taskId = box.task.getId();
      if (runners.containsKey(taskId)) continue;
      Stray.Builder stray = Stray.newBuilder().setKind(STRAY_KIND_CONTAINER).setId(box.id);
      found.add(stray.setName(box.memberNumber()).setTaskId(taskId).build());
    }
    if (!found.equals(strays)) report.run();
    strays = found;
    for (Stray stray : found) {
      if (leaving || assignments.getSweepList().contains(stray))
        host.engine.remove(stray.getTaskId(), stray.getId());
    }
  }

  private void tick() {
    watchEngine();
    if (session != null && session.link.echoes()) unanswered = 0;
    else if (!leaving && ++unanswered >= TICKS_UNANSWERED) connect();
  }

  private void watchEngine() {
    SimEngine engine = host.engine;
    boolean same = engine.answers() != engineIsDown() && engine.startTime.equals(engineStart);
    if (looked && same && !engine.missedEvents) return;
    looked = true;
    engine.missedEvents = false;
    engineStart = engine.startTime;
    Problem.Builder problem =
        Problem.newBuilder()
            .setCause(CAUSE_ENGINE_UNAVAILABLE)
            .setMessage("no answer")
            .setFirstTime(ProtoTimes.timestamp(sim.time.now()));
    engineProblem =
        engine.answers() ? Optional.empty() : engineProblem.or(() -> Optional.of(problem.build()));
    runners.values().forEach(SimTaskRunner::containerChanged);
    survey.run();
    report.run();
  }

  boolean uses(SimConnection link) {
    return session != null && session.link == link;
  }

  void connect() {
    if (session != null) session.link.cut();
    SimGateway gateway = sim.gateway();
    if (host.cut.on() || !gateway.listens() || !host.credentials.shakesHands(gateway)) return;
    sim.trace.note(host.id, "connects to", gateway.name);
    unanswered = 0;
    var opened = new SimAgentSession(sim, this, gateway);
    session = opened;
    reporter = new OpenReporter();
    opened.link.up.send(() -> gateway.greet(opened));
    report.run();
  }

  private void report() {
    if (session == null) return;
    List<TaskStatus> statuses = new ArrayList<>();
    for (TaskCheckpoint memory : host.disk.getTasksList()) {
      SimTaskRunner runner = runners.get(memory.getStatus().getTaskId());
      if (runner != null && runner.reportable(memory.getStatus())) statuses.add(memory.getStatus());
    }
    SimAgentSession to = session;
    for (Report news : reporter.news(statuses, Optional.of(status()))) {
      to.link.up.send(() -> to.take(news));
      to.link.up.mayRepeat(() -> to.take(news.toBuilder().clearNode().build()));
    }
  }

  private NodeStatus status() {
    NodeStatus.Builder status =
        NodeStatus.newBuilder()
            .setNodeId(host.id)
            .setFacts(host.facts)
            .addAllStrays(strays)
            .addAllVolumes(host.engine.volumes);
    engineProblem.ifPresent(status::setEngineProblem);
    for (DirectoryEntry entry : assignments.getDirectoryList())
      status.putRouted(entry.getService(), entry.getFingerprint());
    assignments.getReleasesList().forEach(release -> status.addReleased(release.getId()));
    assignments
        .getNetworksList()
        .forEach(network -> status.addNetworks(network.getSpec().getName()));
    for (Listener listener : assignments.getListenersList()) {
      status.addListeners(
          ListenerStatus.newBuilder()
              .setService(listener.getService())
              .setPort(listener.getPort())
              .setRevision(listener.getRevision())
              .setListening(true));
    }
    return status.build();
  }
}
