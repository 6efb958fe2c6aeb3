package dev.muster.model;

import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.TaskState;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.Condition;
import dev.muster.store.v1.CredentialRecord;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import dev.muster.store.v1.Write;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import java.util.List;

/** A cluster's certificates, and small records and batches to put in its ledger. */
public final class SampleRecords {
  public static final String LOOPBACK = "127.0.0.1";
  public static final String CLUSTER = "sample";
  public static final CertificateAuthority AUTHORITY = CertificateAuthority.create(CLUSTER);
  public static final TlsCredentials MANAGER =
      AUTHORITY.issue(CertificateRole.MANAGER, "m1", List.of());
  public static final TlsCredentials NODE = AUTHORITY.issue(CertificateRole.NODE, "n1", List.of());
  public static final TlsCredentials STRANGER =
      CertificateAuthority.create("other").issue(CertificateRole.MANAGER, "m1", List.of());

  private SampleRecords() {}

  public static NodeRecord node(String id, String name) {
    return NodeRecord.newBuilder().setId(id).setName(name).build();
  }

  public static TaskRecord task(String id, String service, String node) {
    return TaskRecord.newBuilder().setId(id).setService(service).setNodeId(node).build();
  }

  public static TaskStatus status(String task, long sequence, TaskState state) {
    return TaskStatus.newBuilder().setTaskId(task).setSequence(sequence).setState(state).build();
  }

  public static CredentialRecord login(String registry, String password) {
    return CredentialRecord.newBuilder()
        .setCredential(RegistryCredential.newBuilder().setRegistry(registry).setPassword(password))
        .build();
  }

  public static <T> Write put(RecordKind<T> kind, T value) {
    return Write.newBuilder()
        .setKey(kind.key(kind.nameOf().apply(value)))
        .setEntry(kind.wrap(value))
        .build();
  }

  public static Write putNode(String id, String name) {
    return put(RecordKind.NODE, node(id, name));
  }

  public static Write delete(RecordKind<?> kind, String name) {
    return Write.newBuilder().setKey(kind.key(name)).build();
  }

  public static Batch batch(Write... writes) {
    return Batch.newBuilder().addAllWrites(List.of(writes)).build();
  }

  public static Batch onlyIf(Key key, long version, Batch batch) {
    return batch.toBuilder()
        .addConditions(Condition.newBuilder().setKey(key).setVersion(version))
        .build();
  }

  public static Batch events(String... messages) {
    Batch.Builder batch = Batch.newBuilder();
    for (String message : messages) batch.addEventsBuilder().setMessage(message);
    return batch.build();
  }
}
