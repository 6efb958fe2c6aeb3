package dev.muster.model.view;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_ROLLBACK;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_RUNNING;
import static dev.muster.rules.ProtoTimes.instant;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.HostPathRecord;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RolloutRecord;
import dev.muster.store.v1.ServiceRecord;
import dev.muster.store.v1.TaskRecord;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A service's record, with accessors for what follows from its revisions. */
public record ServiceView(ServiceRecord record) {
  public String id() {
    return record.getId();
  }

  public String name() {
    return record.getName();
  }

  public String stack() {
    return record.getStack();
  }

  public boolean removed() {
    return record.getRemoved();
  }

  /** Whether a user has stopped it. It keeps its replica count, ports and data. */
  public boolean stopped() {
    return record.getStopped() && !removed();
  }

  public String stoppedMessage() {
    return name() + " is stopped, and runs no task until `muster start " + name() + "`";
  }

  public RevisionRecord current() {
    return record.getRevisions(record.getRevisionsCount() - 1);
  }

  public ServiceSpec spec() {
    return current().getSpec();
  }

  /** The current revision's number. */
  public long revision() {
    return current().getNumber();
  }

  /** The current revision's template number. */
  public long template() {
    return current().getTemplate();
  }

  public boolean global() {
    return ServiceSpecs.isGlobal(spec());
  }

  /** The names of the networks that the current revision attaches to. */
  public List<String> networks() {
    return ServiceSpecs.networks(spec());
  }

  /** Whether other stacks get this alias only while no other service has the name. */
  public boolean yields(String network, String alias) {
    return record.getYieldingAliasesList().contains(aliasKey(network, alias));
  }

  /** How the record lists an alias on one network. */
  public static String aliasKey(String network, String alias) {
    return network + "/" + alias.toLowerCase(Locale.ROOT);
  }

  /** Whether the service has an ingress port, which every node listens on. */
  public boolean published() {
    return current().getPortsList().stream().anyMatch(port -> !PublishedPorts.hostMode(port));
  }

  /** How many tasks should run. Does not apply to a global service. */
  public int replicas() {
    return removed() ? 0 : ServiceSpecs.replicas(current().getSpec());
  }

  /** Whether the last change to the tasks was a rollback, rather than a deploy or a restart. */
  public boolean rollingBack() {
    return current().hasRollback() && current().getRestarts() == record.getRestarts();
  }

  /** Whether the current revision still waits for its dependencies, or was cancelled meanwhile. */
  public boolean heldBack() {
    return current().getAwaitedTemplatesCount() > 0 || !current().getCancellation().isEmpty();
  }

  /** The update or rollback policy that governs the change to the current revision. */
  public UpdatePolicy policy() {
    return rollingBack()
        ? current().getRollback().getPolicy()
        : ServiceSpecs.updatePolicy(current().getSpec());
  }

  /**
   * Whether the rollout is for the current template and restart count. A paused rollout must also
   * be for the current revision, since any new revision lifts a pause.
   */
  public boolean matchesRollout(RolloutRecord rollout) {
    return rollout.getTemplate() == current().getTemplate()
        && rollout.getRestarts() == record.getRestarts()
        && (rollout.getState() != ROLLOUT_STATE_PAUSED
            || rollout.getRevision() == current().getNumber());
  }

  /** The rollout of the last change, once the scheduler has begun it. */
  public Optional<RolloutRecord> rollout(ClusterView view) {
    return view.find(RecordKind.ROLLOUT, name()).filter(this::matchesRollout);
  }

  /** Whether a rollout is under way that rolls back by itself if its tasks fail. */
  public boolean mayRollBack(ClusterView view) {
    return policy().getFailureAction() == FAILURE_ACTION_ROLLBACK && inGuardedRollout(view);
  }

  /** Whether a rollout is under way that judges its new tasks by the failure policy. */
  public boolean inGuardedRollout(ClusterView view) {
    return rollout(view)
        .filter(rollout -> rollout.getState() == ROLLOUT_STATE_RUNNING && rollout.getGuarded())
        .isPresent();
  }

  /** When a user or a rollback last changed the spec. */
  public Instant changeTime() {
    return ProtoTimes.later(instant(current().getCreateTime()), instant(current().getAmendTime()));
  }

  /** A task of the current revision, with no node and no host ports yet. */
  public TaskRecord.Builder newTask(String id, int slot, Timestamp time) {
    return TaskRecord.newBuilder()
        .setId(id)
        .setService(name())
        .setSlot(slot)
        .setTemplate(template())
        .setTemplateSince(current().getTemplateSince())
        .setRestarts(record.getRestarts())
        .setCreateTime(time)
        .setDesired(DESIRED_STATE_PREPARE)
        .setDesiredTime(time)
        .addAllData(TaskTemplates.writableSources(spec().getTemplate()))
        .setReservations(spec().getTemplate().getReservations());
  }

  public boolean upToDate(TaskView task) {
    return task.template() == current().getTemplate()
        && task.record().getRestarts() == record.getRestarts();
  }

  /** The newest revision with this template. It is kept for as long as a task needs it. */
  public Optional<RevisionRecord> revisionOf(long template) {
    return record.getRevisionsList().stream()
        .filter(revision -> revision.getTemplate() == template)
        .reduce((older, newer) -> newer);
  }

  /** The revisions that these tasks were made from. */
  public Stream<RevisionRecord> revisionsOf(List<TaskView> tasks) {
    return tasks.stream()
        .map(TaskView::template)
        .distinct()
        .flatMap(template -> revisionOf(template).stream());
  }

  /** The revisions available for a rollback, oldest first and ending with the current one. */
  public List<RevisionRecord> history() {
    return record.getRevisionsList().stream()
        .filter(revision -> revision.getNumber() >= record.getFirstRevision())
        .toList();
  }

  /** The service's record with one more restart, which replaces all its tasks. */
  public ServiceRecord restarted() {
    return record.toBuilder().setRestarts(record.getRestarts() + 1).build();
  }

  /**
   * The bind mount sources that must exist on a node, for the spec of one of the revisions. Without
   * one, the engine would mount an empty folder where the user expects a file or a filled folder.
   */
  public SortedMap<String, HostPathRecord> requiredHostPaths(ServiceSpec spec) {
    SortedMap<String, HostPathRecord> required = new TreeMap<>(record.getHostPathsMap());
    if (!required.isEmpty()) required.keySet().retainAll(ServiceSpecs.bindSources(spec));
    return required;
  }
}
