package dev.muster.cli.swarm.plan;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.cli.swarm.plan.ServiceMove.Method;
import dev.muster.cli.swarm.plan.SwarmInventory.Member;
import dev.muster.cli.swarm.plan.SwarmInventory.Source;
import dev.muster.cli.swarm.plan.SwarmInventory.SourceTask;
import dev.muster.dockerapi.spec.SwarmDefaults;
import dev.muster.dockerapi.spec.SwarmReferenceResolver;
import dev.muster.dockerapi.spec.SwarmSpecReader;
import dev.muster.model.ApiException;
import dev.muster.model.command.StackSpecValidator;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.rules.ImageName;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.SwarmContainer;
import dev.muster.store.v1.SwarmMount;
import dev.muster.store.v1.SwarmService;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Decides how one of Swarm's services moves, what it loses on the way, and what prevents that. */
public final class ServiceMovePlanner {
  /**
   * On a mount that a failed import gave an anonymous volume's name, so that Swarm would use it
   * again. The value tells whether the "spec" or the "image" had asked for the volume.
   */
  public static final String UNNAMED_LABEL = "muster.import.unnamed";

  private static final Set<String> SOCKETS = Set.of("/var/run/docker.sock", "/run/docker.sock");
  private static final Pattern CHANGING_PLACEHOLDER =
      Pattern.compile("\\.(Task\\.(ID|Name)|Service\\.ID|Node\\.ID)\\b");

  /** The one that is stopped, the parked one, and the one that runs after going back. */
  private static final int TASKS_IN_A_ROUND_TRIP = 3;

  private final Source source;
  private final SwarmInventory swarm;
  private final MusterInventory muster;
  private final List<SourceSlot> slots;
  private final List<SourceSlot> running;
  private final List<String> notes = new ArrayList<>();
  private final Set<String> obstacles = new LinkedHashSet<>();

  private ServiceMovePlanner(Source source, SwarmInventory swarm, MusterInventory muster) {
    this.source = source;
    this.swarm = swarm;
    this.muster = muster;
    slots = SourceSlot.of(source, swarm, muster);
    running = slots.stream().filter(slot -> !slot.completed()).toList();
  }

  static ServiceMove plan(Source source, SwarmInventory swarm, MusterInventory muster) {
    return new ServiceMovePlanner(source, swarm, muster).plan();
  }

  private ServiceMove plan() {
    SwarmService sent = specToSend();
    ServiceSpec spec = translate(sent);
    List<String> data = data(spec);
    Method method = method(spec, data);
    boolean watchesCluster = ServiceSpecs.bindSources(spec).stream().anyMatch(SOCKETS::contains);
    checkName();
    checkSettled(spec);
    if (method != Method.IDLE) running.forEach(slot -> checkNode(spec, slot.nodeId(), method));
    checkMounts(spec);
    if (method == Method.STOP_FIRST) checkStoppable();
    noteDifferences(spec, watchesCluster);
    return new ServiceMove(
        source, sent, method, slots, data, watchesCluster, notes, List.copyOf(obstacles));
  }

  private SwarmService specToSend() {
    SwarmService.Builder spec = source.spec().toBuilder();
    if (!spec.getTaskTemplate().hasContainerSpec()) return spec.build();
    SwarmContainer.Builder container =
        spec.getTaskTemplateBuilder().clearForceUpdate().getContainerSpecBuilder();
    List<SwarmMount> mounts = container.getMountsList();
    container.setImage(withRunningDigest(container.getImage())).clearMounts();
    for (SwarmMount mount : mounts) {
      String origin = mount.getVolumeOptions().getLabelsOrDefault(UNNAMED_LABEL, "");
      if (origin.isEmpty()) container.addMounts(mount);
      else if (origin.equals("spec"))
        container
            .addMountsBuilder()
            .mergeFrom(mount)
            .clearSource()
            .getVolumeOptionsBuilder()
            .removeLabels(UNNAMED_LABEL);
    }
    return spec.build();
  }

  /** Without a digest Muster would look the tag up, and might upgrade the service as it moves. */
  private String withRunningDigest(String image) {
    Optional<ImageName> name = parse(image).filter(parsed -> parsed.digest().isEmpty());
    if (name.isEmpty()) return image;
    Set<String> digests =
        slots.stream()
            .flatMap(slot -> muster.container(slot.nodeId(), slot.taskId()).stream())
            .flatMap(
                container ->
                    container.getRepoDigestsList().stream()
                        .flatMap(known -> parse(known).stream())
                        .filter(known -> known.registry().equals(name.get().registry()))
                        .filter(known -> known.repository().equals(name.get().repository()))
                        .map(ImageName::digest)
                        .sorted()
                        .limit(1))
            .collect(toSet());
    if (digests.size() > 1)
      notes.add(about("its tasks run different images as " + image + ", so the tag is looked up"));
    if (digests.size() != 1) return image;
    String tag = image.endsWith(":" + name.get().tag()) ? "" : ":" + name.get().tag();
    return image + tag + "@" + digests.iterator().next();
  }

  private static Optional<ImageName> parse(String image) {
    try {
      return Optional.of(ImageName.parse(image));
    } catch (IllegalArgumentException invalid) {
      return Optional.empty();
    }
  }

  /** Reads the spec as Muster's Docker API will, to learn of its warnings and refusals now. */
  private ServiceSpec translate(SwarmService sent) {
    source.unknownFields().forEach(field -> notes.add(about(field + " is left out")));
    var references =
        new SwarmReferenceResolver(
            new ClusterView(), source.files(), Set.copyOf(source.networks()));
    try {
      ServiceSpec spec =
          SwarmSpecReader.read(SwarmDefaults.of(sent, references), references, notes);
      StackSpecValidator.validate(source.stack(), spec);
      return spec;
    } catch (ApiException refusal) {
      obstacles.add(about(String.valueOf(refusal.getMessage())));
      return ServiceSpec.getDefaultInstance();
    }
  }

  private List<String> data(ServiceSpec spec) {
    if (DataClaims.isDisposable(spec)) return List.of();
    return Stream.concat(
            TaskTemplates.writableSources(spec.getTemplate()).stream(),
            running.stream()
                .flatMap(slot -> slot.unnamedVolumes().keySet().stream())
                .map(path -> "unnamed at " + path))
        .distinct()
        .toList();
  }

  private Method method(ServiceSpec spec, List<String> data) {
    if (running.isEmpty() || onlyRunsWhenDue(spec)) return Method.IDLE;
    // It may be a scheduler or a queue's only reader, and no port suffers from the pause.
    boolean neverTwice =
        ServiceSpecs.stopsBeforeMoving(spec) && running.size() == 1 && spec.getPortsCount() == 0;
    if (!data.isEmpty() || neverTwice || source.networks().contains("host"))
      return Method.STOP_FIRST;
    return spec.getPortsList().stream()
            .anyMatch(port -> PublishedPorts.hostMode(port) && port.getPublished() != 0)
        ? Method.SWAP
        : Method.START_FIRST;
  }

  /** A server that swarm-cronjob merely restarts moves like any other, along with swarm-cronjob. */
  private boolean onlyRunsWhenDue(ServiceSpec spec) {
    String restarts = source.spec().getTaskTemplate().getRestartPolicy().getCondition();
    boolean ends = ServiceSpecs.isJob(spec) || Set.of("none", "on-failure").contains(restarts);
    return source.hasSchedule()
        && (ends || swarm.services().stream().noneMatch(other -> other.schedules(source)));
  }

  private void checkName() {
    if (muster.service(source.name()).filter(found -> !found.hasHandover()).isPresent())
      obstacles.add(about("Muster has a service of that name already"));
  }

  /** A service that is not healthy in Swarm would only be stopped, waited for, and sent back. */
  private void checkSettled(ServiceSpec spec) {
    if (source.parking().isPresent()) return;
    // Once Muster has the slots, a run that Swarm starts is only waited for.
    if (onlyRunsWhenDue(spec)
        && muster
            .service(source.name())
            .filter(copy -> copy.getHandover().getStageValue() > 0)
            .isPresent()) return;
    List<SourceTask> tasks = swarm.tasksOf(source);
    long up =
        tasks.stream().filter(task -> task.wanted() && task.state().equals("running")).count();
    long good = up + slots.size() - running.size();
    long wanted = ServiceSpecs.isGlobal(spec) ? slots.size() : ServiceSpecs.replicas(spec);
    if (ServiceSpecs.isJob(spec) && tasks.stream().anyMatch(SourceTask::wanted))
      obstacles.add(about("the job is running; wait until it has completed"));
    else if (onlyRunsWhenDue(spec) && !running.isEmpty())
      obstacles.add(
          about(
              "it has a schedule, and a task of it runs; wait until that has ended, or scale it to 0"));
    else if (source.updating())
      obstacles.add(
          about("its update in Swarm is running or paused; let it complete, or roll it back"));
    else if (spec.hasTemplate() && (good != wanted || slots.size() != wanted))
      obstacles.add(
          about(
              "%d of its %d tasks run or have completed in Swarm; repair it, scale it to 0 or remove it"
                  .formatted(good, wanted)));
  }

  private void checkNode(ServiceSpec spec, String swarmNodeId, Method method) {
    String host = swarm.hostname(swarmNodeId);
    Optional<Node> found = muster.nodeOf(swarmNodeId);
    if (found.isEmpty() || muster.engineOf(swarmNodeId).isEmpty() || !found.get().getReady()) {
      obstacles.add(
          about(
              "it runs on %s, where no agent of Muster's answers; add or repair that node, or drain it in Swarm"
                  .formatted(host)));
      return;
    }
    Node node = found.get();
    Member member = swarm.node(swarmNodeId).orElseThrow();
    if (node.getAvailability() == AVAILABILITY_PAUSE
        || node.getAvailability() == AVAILABILITY_DRAIN)
      obstacles.add(about("it runs on " + host + ", which takes no new tasks in Muster"));
    if (method == Method.STOP_FIRST && !member.availability().equals("active"))
      obstacles.add(about("it could not go back to " + host + ", which is not active in Swarm"));
    NodeFilter.unmetConstraint(NodeFilter.constraints(spec), afterImport(node, member))
        .ifPresent(
            constraint ->
                obstacles.add(
                    about(
                        "it runs on %s, which in Muster is the %s %s and does not meet %s"
                            .formatted(
                                host,
                                node.getManager() ? "manager" : "worker",
                                node.getName(),
                                constraint))));
    boolean namedAfterHost =
        spec.getTemplate().getMountsList().stream()
            .anyMatch(mount -> mount.getSource().contains(".Node.Hostname"));
    if (namedAfterHost && !node.getName().equals(host))
      obstacles.add(
          about("a mount is named after " + host + ", which Muster calls " + node.getName()));
  }

  private static NodeRecord afterImport(Node node, Member member) {
    return NodeRecord.newBuilder()
        .setId(node.getId())
        .setName(node.getName())
        .setManager(node.getManager())
        .putAllLabels(node.getLabelsMap())
        .putAllLabels(ImportPlanner.labelsToAdd(node, member))
        .setFacts(
            NodeFacts.newBuilder()
                .setAddress(node.getAddress())
                .setPlatform(node.getPlatform())
                .putAllEngineLabels(node.getEngineLabelsMap()))
        .build();
  }

  /** A source with placeholders must come out the same in both clusters, or its data is lost. */
  private void checkMounts(ServiceSpec spec) {
    if (DataClaims.isDisposable(spec) || running.isEmpty()) return;
    for (Mount mount : TaskTemplates.dataMounts(spec.getTemplate())) {
      String name = mount.getSource();
      if (CHANGING_PLACEHOLDER.matcher(name).find())
        obstacles.add(about("the mount " + name + " is named after an id, which would change"));
      if (!name.contains(".Task.Slot")) continue;
      if (!slots.stream().allMatch(slot -> ServiceMove.keepsNumber(slot, slots.size())))
        obstacles.add(
            about("the mount " + name + " is named after slots that Muster would renumber"));
      else if (DataClaims.localMounts(spec).contains(mount) && nodeCount() > 1)
        obstacles.add(
            about(
                "if it had to go back, Swarm could not put each slot on the node of its " + name));
    }
  }

  private void checkStoppable() {
    for (SourceTask task : swarm.tasksOf(source)) {
      if (task.mayRun() && swarm.node(task.nodeId()).filter(node -> !node.ready()).isPresent())
        obstacles.add(
            about(
                "a task on %s, which is down, cannot be seen to stop; bring that node back, or remove it from Swarm"
                    .formatted(swarm.hostname(task.nodeId()))));
    }
    for (SourceTask task : swarm.tasksOf(source)) {
      if (task.state().equals("orphaned")
          && swarm.node(task.nodeId()).filter(Member::ready).isPresent()
          && muster.engineOf(task.nodeId()).isEmpty())
        obstacles.add(
            about(
                "Swarm lost track of a task on %s, where no agent of Muster's can look for it"
                    .formatted(swarm.hostname(task.nodeId()))));
    }
    // A limit on restarts replaces the swarm's own limit on a slot's history.
    long attempts = source.spec().getTaskTemplate().getRestartPolicy().getMaxAttempts();
    long history = attempts > 0 ? attempts + 1 : swarm.taskHistory();
    boolean keepsStoppedTasks = history < 0 || history >= TASKS_IN_A_ROUND_TRIP;
    if (hasUnnamedVolumes() && !keepsStoppedTasks)
      obstacles.add(
          about(
              "Swarm would delete its unnamed volumes as it stops; run `docker swarm update --task-history-limit 5`, and have no max_attempts of 1"));
  }

  private void noteDifferences(ServiceSpec spec, boolean watchesCluster) {
    if (watchesCluster)
      notes.add(about("its Docker socket will show Muster's services, and no longer Swarm's"));
    if (hasUnnamedVolumes() && running.size() > 1 && !DataClaims.isDisposable(spec))
      notes.add(
          about("if it goes back, Swarm gives its tasks new unnamed volumes, as on a restart"));
    boolean endedWithVolumes =
        swarm.tasksOf(source).stream()
            .filter(task -> running.stream().noneMatch(slot -> slot.taskId().equals(task.id())))
            .flatMap(task -> muster.container(task.nodeId(), task.id()).stream())
            .anyMatch(container -> container.getUnnamedVolumesCount() > 0);
    if (endedWithVolumes)
      notes.add(
          about(
              "Swarm discards the unnamed volumes of tasks that had ended, along with its service"));
    if (running.isEmpty()) {
      if (slots.isEmpty() && !DataClaims.localMounts(spec).isEmpty())
        notes.add(
            about("no task shows where its data is; it will start on a node that has the volume"));
      return;
    }
    if (spec.getPortsList().stream()
        .anyMatch(port -> PublishedPorts.hostMode(port) && port.getPublished() == 0))
      notes.add(about("a host port that the engine chose gets a new number"));
    if (spec.getPortsList().stream().anyMatch(PublishedPorts::hostMode))
      notes.add(
          about(
              "new clients of its host ports wait from when the old program stops listening until the new one listens"));
    if (!spec.getPortsList().stream().allMatch(PublishedPorts::hostMode))
      notes.add(
          about("its ingress ports refuse loopback and IPv6 clients while Swarm's tasks stop"));
    List<String> deaf =
        swarm.nodes().stream()
            .filter(node -> muster.nodeOf(node.id()).isEmpty())
            .map(Member::hostname)
            .toList();
    if (!deaf.isEmpty() && !spec.getPortsList().stream().allMatch(PublishedPorts::hostMode))
      notes.add(about("its ports will no longer answer on " + String.join(", ", deaf)));
  }

  private boolean hasUnnamedVolumes() {
    return running.stream().anyMatch(slot -> !slot.unnamedVolumes().isEmpty());
  }

  private long nodeCount() {
    return running.stream().map(SourceSlot::nodeId).distinct().count();
  }

  private String about(String text) {
    return text.startsWith(source.name()) ? text : source.name() + ": " + text;
  }
}
