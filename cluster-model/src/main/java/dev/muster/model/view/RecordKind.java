package dev.muster.model.view;

import dev.muster.rules.ResourceNames;
import dev.muster.store.v1.AccessRecord;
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
import dev.muster.store.v1.ServiceRecord;
import dev.muster.store.v1.StackRecord;
import dev.muster.store.v1.SweepRecord;
import dev.muster.store.v1.TaskRecord;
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
      new RecordKind<>(
          Entry.CLUSTER_FIELD_NUMBER, cluster -> "", Entry::getCluster, Entry.Builder::setCluster);
  public static final RecordKind<NodeRecord> NODE =
      new RecordKind<>(
          Entry.NODE_FIELD_NUMBER, NodeRecord::getId, Entry::getNode, Entry.Builder::setNode);
  public static final RecordKind<ServiceRecord> SERVICE =
      new RecordKind<>(
          Entry.SERVICE_FIELD_NUMBER,
          ServiceRecord::getName,
          Entry::getService,
          Entry.Builder::setService);
  public static final RecordKind<RolloutRecord> ROLLOUT =
      new RecordKind<>(
          Entry.ROLLOUT_FIELD_NUMBER,
          RolloutRecord::getService,
          Entry::getRollout,
          Entry.Builder::setRollout);
  public static final RecordKind<TaskRecord> TASK =
      new RecordKind<>(
          Entry.TASK_FIELD_NUMBER, TaskRecord::getId, Entry::getTask, Entry.Builder::setTask);
  public static final RecordKind<HistoryRecord> HISTORY =
      new RecordKind<>(
          Entry.HISTORY_FIELD_NUMBER,
          HistoryRecord::getService,
          Entry::getHistory,
          Entry.Builder::setHistory);
  public static final RecordKind<NetworkRecord> NETWORK =
      new RecordKind<>(
          Entry.NETWORK_FIELD_NUMBER,
          network -> network.getSpec().getName(),
          Entry::getNetwork,
          Entry.Builder::setNetwork);
  public static final RecordKind<PortRecord> PORT =
      new RecordKind<>(
          Entry.PORT_FIELD_NUMBER, PortRecord::getName, Entry::getPort, Entry.Builder::setPort);
  public static final RecordKind<SweepRecord> SWEEP =
      new RecordKind<>(
          Entry.SWEEP_FIELD_NUMBER,
          SweepRecord::getNodeId,
          Entry::getSweep,
          Entry.Builder::setSweep);
  public static final RecordKind<LeaseRecord> LEASE =
      new RecordKind<>(
          Entry.LEASE_FIELD_NUMBER, LeaseRecord::getRole, Entry::getLease, Entry.Builder::setLease);
  public static final RecordKind<CredentialRecord> CREDENTIAL =
      new RecordKind<>(
          Entry.CREDENTIAL_FIELD_NUMBER,
          stored -> stored.getCredential().getRegistry(),
          Entry::getCredential,
          Entry.Builder::setCredential);

  public static final RecordKind<NodeRecord> REMOVED_NODE =
      new RecordKind<>(
          Entry.REMOVED_NODE_FIELD_NUMBER,
          NodeRecord::getId,
          Entry::getRemovedNode,
          Entry.Builder::setRemovedNode);
  public static final RecordKind<DataRecord> DATA =
      new RecordKind<>(
          Entry.DATA_FIELD_NUMBER, DataRecord::getSource, Entry::getData, Entry.Builder::setData);
  public static final RecordKind<FileRecord> FILE =
      new RecordKind<>(
          Entry.FILE_FIELD_NUMBER,
          file -> ResourceNames.file(file.getKind(), file.getName()),
          Entry::getFile,
          Entry.Builder::setFile);
  public static final RecordKind<ContentRecord> CONTENT =
      new RecordKind<>(
          Entry.CONTENT_FIELD_NUMBER,
          ContentRecord::getName,
          Entry::getContent,
          Entry.Builder::setContent);
  public static final RecordKind<JoinKeyRecord> JOIN_KEY =
      new RecordKind<>(
          Entry.JOIN_KEY_FIELD_NUMBER, key -> "", Entry::getJoinKey, Entry.Builder::setJoinKey);

  public static final RecordKind<ManagerRecord> MANAGER =
      new RecordKind<>(
          Entry.MANAGER_FIELD_NUMBER,
          ManagerRecord::getNodeId,
          Entry::getManager,
          Entry.Builder::setManager);

  public static final RecordKind<AccessRecord> ACCESS =
      new RecordKind<>(
          Entry.ACCESS_FIELD_NUMBER,
          stored -> stored.getCredential().getName(),
          Entry::getAccess,
          Entry.Builder::setAccess);

  public static final RecordKind<StackRecord> STACK =
      new RecordKind<>(
          Entry.STACK_FIELD_NUMBER, StackRecord::getName, Entry::getStack, Entry.Builder::setStack);

  /** Only these kinds are copied to Hazelcast. A kind that may hold a secret must not be listed. */
  private static final List<RecordKind<?>> CACHED =
      List.of(
          CLUSTER,
          NODE,
          SERVICE,
          ROLLOUT,
          TASK,
          HISTORY,
          NETWORK,
          PORT,
          SWEEP,
          LEASE,
          REMOVED_NODE,
          DATA,
          FILE,
          MANAGER,
          STACK);

  /** Whether the record is copied to the cache, where the scheduler and the reaper can read it. */
  public static boolean isCached(Key key) {
    return CACHED.stream().anyMatch(kind -> kind.matches(key));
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
}
