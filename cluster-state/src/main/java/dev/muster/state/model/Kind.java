package dev.muster.state.model;

import dev.muster.rules.Names;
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
import java.util.function.BiConsumer;
import java.util.function.Function;

/** A kind of record in the ledger, and how to get at its values. */
public record Kind<T>(
    int number,
    Function<T, String> nameOf,
    Function<Entry, T> unwrap,
    BiConsumer<Entry.Builder, T> set) {

  public static final Kind<ClusterRecord> CLUSTER =
      new Kind<>(
          Entry.CLUSTER_FIELD_NUMBER, cluster -> "", Entry::getCluster, Entry.Builder::setCluster);
  public static final Kind<NodeRecord> NODE =
      new Kind<>(
          Entry.NODE_FIELD_NUMBER, NodeRecord::getId, Entry::getNode, Entry.Builder::setNode);
  public static final Kind<ServiceRecord> SERVICE =
      new Kind<>(
          Entry.SERVICE_FIELD_NUMBER,
          ServiceRecord::getName,
          Entry::getService,
          Entry.Builder::setService);
  public static final Kind<RolloutRecord> ROLLOUT =
      new Kind<>(
          Entry.ROLLOUT_FIELD_NUMBER,
          RolloutRecord::getService,
          Entry::getRollout,
          Entry.Builder::setRollout);
  public static final Kind<TaskRecord> TASK =
      new Kind<>(
          Entry.TASK_FIELD_NUMBER, TaskRecord::getId, Entry::getTask, Entry.Builder::setTask);
  public static final Kind<HistoryRecord> HISTORY =
      new Kind<>(
          Entry.HISTORY_FIELD_NUMBER,
          HistoryRecord::getService,
          Entry::getHistory,
          Entry.Builder::setHistory);
  public static final Kind<NetworkRecord> NETWORK =
      new Kind<>(
          Entry.NETWORK_FIELD_NUMBER,
          network -> network.getSpec().getName(),
          Entry::getNetwork,
          Entry.Builder::setNetwork);
  public static final Kind<PortRecord> PORT =
      new Kind<>(
          Entry.PORT_FIELD_NUMBER, PortRecord::getName, Entry::getPort, Entry.Builder::setPort);
  public static final Kind<SweepRecord> SWEEP =
      new Kind<>(
          Entry.SWEEP_FIELD_NUMBER,
          SweepRecord::getNodeId,
          Entry::getSweep,
          Entry.Builder::setSweep);
  public static final Kind<LeaseRecord> LEASE =
      new Kind<>(
          Entry.LEASE_FIELD_NUMBER, LeaseRecord::getRole, Entry::getLease, Entry.Builder::setLease);
  public static final Kind<CredentialRecord> CREDENTIAL =
      new Kind<>(
          Entry.CREDENTIAL_FIELD_NUMBER,
          stored -> stored.getCredential().getRegistry(),
          Entry::getCredential,
          Entry.Builder::setCredential);

  public static final Kind<NodeRecord> REMOVED_NODE =
      new Kind<>(
          Entry.REMOVED_NODE_FIELD_NUMBER,
          NodeRecord::getId,
          Entry::getRemovedNode,
          Entry.Builder::setRemovedNode);
  public static final Kind<DataRecord> DATA =
      new Kind<>(
          Entry.DATA_FIELD_NUMBER, DataRecord::getSource, Entry::getData, Entry.Builder::setData);
  public static final Kind<FileRecord> FILE =
      new Kind<>(
          Entry.FILE_FIELD_NUMBER,
          file -> Names.file(file.getKind(), file.getName()),
          Entry::getFile,
          Entry.Builder::setFile);
  public static final Kind<ContentRecord> CONTENT =
      new Kind<>(
          Entry.CONTENT_FIELD_NUMBER,
          ContentRecord::getName,
          Entry::getContent,
          Entry.Builder::setContent);
  public static final Kind<JoinKeyRecord> JOIN_KEY =
      new Kind<>(
          Entry.JOIN_KEY_FIELD_NUMBER, key -> "", Entry::getJoinKey, Entry.Builder::setJoinKey);

  public static final Kind<ManagerRecord> MANAGER =
      new Kind<>(
          Entry.MANAGER_FIELD_NUMBER,
          ManagerRecord::getNodeId,
          Entry::getManager,
          Entry.Builder::setManager);

  public static final Kind<AccessRecord> ACCESS =
      new Kind<>(
          Entry.ACCESS_FIELD_NUMBER,
          stored -> stored.getCredential().getName(),
          Entry::getAccess,
          Entry.Builder::setAccess);

  public static final Kind<StackRecord> STACK =
      new Kind<>(
          Entry.STACK_FIELD_NUMBER, StackRecord::getName, Entry::getStack, Entry.Builder::setStack);

  /** Whether such records must stay out of Hazelcast. */
  public static boolean secret(Key key) {
    return CREDENTIAL.covers(key)
        || CONTENT.covers(key)
        || JOIN_KEY.covers(key)
        || ACCESS.covers(key);
  }

  public boolean covers(Key key) {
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
