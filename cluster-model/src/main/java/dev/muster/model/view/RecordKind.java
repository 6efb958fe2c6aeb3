package dev.muster.model.view;

import static dev.muster.model.view.RecordKind.CLUSTER;
import static dev.muster.model.view.RecordKind.DATA;
import static dev.muster.model.view.RecordKind.MANAGER;
import static dev.muster.model.view.RecordKind.NETWORK;
import static dev.muster.model.view.RecordKind.NODE;
import static dev.muster.model.view.RecordKind.PORT;
import static dev.muster.model.view.RecordKind.ROLLOUT;
import static dev.muster.model.view.RecordKind.SERVICE;
import static dev.muster.model.view.RecordKind.STACK;

import dev.muster.api.v1.BackupSchedule;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.AccessRecord;
import dev.muster.store.v1.AlertRecord;
import dev.muster.store.v1.AuthorityRecord;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.ContentRecord;
import dev.muster.store.v1.CredentialRecord;
import dev.muster.store.v1.DataRecord;
import dev.muster.store.v1.Entry;
import dev.muster.store.v1.FileRecord;
import dev.muster.store.v1.HistoryRecord;
import dev.muster.store.v1.JoinKeyRecord;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.LeaseRecord;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.PortRecord;
import dev.muster.store.v1.RolloutRecord;
import dev.muster.store.v1.ScheduleRecord;
import dev.muster.store.v1.ServiceRecord;
import dev.muster.store.v1.StackRecord;
import dev.muster.store.v1.SweepRecord;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.VolumesRecord;
import dev.muster.store.v1.WebhookRecord;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** A type of ledger record, with the functions that name, wrap and unwrap its values. */
public record RecordKind<T>(
    int number,
    Function<T, String> nameOf,
    Function<Entry, T> unwrap,
    BiConsumer<Entry.Builder, T> set) {

  public static final RecordKind<ClusterRecord> CLUSTER =
      of(cluster -> "", Entry::getCluster, Entry.Builder::setCluster);
  public static final RecordKind<NodeRecord> NODE =
      of(NodeRecord::getId, Entry::getNode, Entry.Builder::setNode);
  public static final RecordKind<ServiceRecord> SERVICE =
      of(ServiceRecord::getName, Entry::getService, Entry.Builder::setService);
  public static final RecordKind<RolloutRecord> ROLLOUT =
      of(RolloutRecord::getService, Entry::getRollout, Entry.Builder::setRollout);
  public static final RecordKind<TaskRecord> TASK =
      of(TaskRecord::getId, Entry::getTask, Entry.Builder::setTask);
  public static final RecordKind<HistoryRecord> HISTORY =
      of(HistoryRecord::getService, Entry::getHistory, Entry.Builder::setHistory);
  public static final RecordKind<NetworkRecord> NETWORK =
      of(network -> network.getSpec().getName(), Entry::getNetwork, Entry.Builder::setNetwork);
  public static final RecordKind<PortRecord> PORT =
      of(PortRecord::getName, Entry::getPort, Entry.Builder::setPort);
  public static final RecordKind<SweepRecord> SWEEP =
      of(SweepRecord::getNodeId, Entry::getSweep, Entry.Builder::setSweep);
  public static final RecordKind<LeaseRecord> LEASE =
      of(LeaseRecord::getRole, Entry::getLease, Entry.Builder::setLease);
  public static final RecordKind<CredentialRecord> CREDENTIAL =
      of(
          stored -> LoginOwner.of(stored).recordName(stored.getCredential().getRegistry()),
          Entry::getCredential,
          Entry.Builder::setCredential);

  public static final RecordKind<NodeRecord> REMOVED_NODE =
      of(NodeRecord::getId, Entry::getRemovedNode, Entry.Builder::setRemovedNode);
  public static final RecordKind<DataRecord> DATA =
      of(DataRecord::getSource, Entry::getData, Entry.Builder::setData);
  public static final RecordKind<FileRecord> FILE =
      of(
          file -> ObjectNames.file(file.getKind(), file.getName()),
          Entry::getFile,
          Entry.Builder::setFile);
  public static final RecordKind<ContentRecord> CONTENT =
      of(ContentRecord::getName, Entry::getContent, Entry.Builder::setContent);
  public static final RecordKind<JoinKeyRecord> JOIN_KEY =
      of(key -> "", Entry::getJoinKey, Entry.Builder::setJoinKey);

  public static final RecordKind<ManagerRecord> MANAGER =
      of(ManagerRecord::getNodeId, Entry::getManager, Entry.Builder::setManager);

  public static final RecordKind<AccessRecord> ACCESS =
      of(stored -> stored.getCredential().getName(), Entry::getAccess, Entry.Builder::setAccess);

  public static final RecordKind<AlertRecord> ALERT =
      of(AlertRecord::getKey, Entry::getAlert, Entry.Builder::setAlert);
  public static final RecordKind<WebhookRecord> WEBHOOK =
      of(WebhookRecord::getName, Entry::getWebhook, Entry.Builder::setWebhook);

  public static final RecordKind<StackRecord> STACK =
      of(StackRecord::getName, Entry::getStack, Entry.Builder::setStack);

  public static final RecordKind<BackupSchedule> BACKUP_SCHEDULE =
      of(schedule -> "", Entry::getBackupSchedule, Entry.Builder::setBackupSchedule);
  public static final RecordKind<AuthorityRecord> AUTHORITY =
      of(rotation -> "", Entry::getAuthority, Entry.Builder::setAuthority);

  public static final RecordKind<ScheduleRecord> SCHEDULE =
      of(ScheduleRecord::getService, Entry::getSchedule, Entry.Builder::setSchedule);

  public static final RecordKind<VolumesRecord> VOLUMES =
      of(volumes -> "", Entry::getVolumes, Entry.Builder::setVolumes);

  /** Only these kinds are copied to Hazelcast. A kind that may hold a secret must not be listed. */
  private static final List<RecordKind<?>> CACHED =
      List.of(
          CLUSTER,
          NODE,
          SERVICE,
          ROLLOUT,
          TASK,
          HISTORY,
          SCHEDULE,
          NETWORK,
          PORT,
          SWEEP,
          LEASE,
          REMOVED_NODE,
          DATA,
          VOLUMES,
          FILE,
          MANAGER,
          STACK);

  /** Whether the record is copied to the cache, where the scheduler and the reaper can read it. */
  public static boolean isCached(Key key) {
    return CACHED.stream().anyMatch(kind -> kind.matches(key));
  }

  /** The name that the record is stored under. */
  public String name(T value) {
    return nameOf.apply(value);
  }

  public boolean matches(Key key) {
    return key.getKind() == number;
  }

  public Key key(String name) {
    return Key.newBuilder().setKind(number).setName(name).build();
  }

  public Entry wrap(T value) {
    Entry.Builder wrapped = Entry.newBuilder();
    set.accept(wrapped, value);
    return wrapped.build();
  }

  /** A kind's number is that of the entry's field which its accessors read and write. */
  private static <T> RecordKind<T> of(
      Function<T, String> nameOf, Function<Entry, T> get, BiConsumer<Entry.Builder, T> set) {
    Entry.Builder sample = Entry.newBuilder();
    set.accept(sample, get.apply(Entry.getDefaultInstance()));
    return new RecordKind<>(sample.getValueCase().getNumber(), nameOf, get, set);
  }
}
