package dev.muster.gateway.volumes;

import static dev.muster.api.v1.VolumeState.VOLUME_STATE_STALE;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_LIVE;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_UNSPECIFIED;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_SEND;
import static io.vertx.core.Future.succeededFuture;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.ExportVolumeRequest;
import dev.muster.api.v1.Volume;
import dev.muster.api.v1.VolumeChunk;
import dev.muster.gateway.agents.VolumeRelay;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.volume.VolumeLocks;
import dev.muster.protocol.v1.VolumeRequest;
import dev.muster.state.commit.CommitQueue;
import dev.muster.store.v1.VolumeLock;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import java.util.Optional;
import java.util.function.Predicate;

/** Serves the call that streams a volume's archive to a client. */
record VolumeExporter(
    CommitQueue commits, VolumeRelay relay, VolumeLister lister, VolumeLockHolder locks) {
  Future<Void> export(
      CertificateIdentity caller,
      ExportVolumeRequest request,
      ResponseStream<VolumeChunk> response) {
    String name = request.getName();
    Predicate<Volume> meant =
        volume -> !request.getNode().isEmpty() || volume.getState() != VOLUME_STATE_STALE;
    return lister
        .ask(request.getNode())
        .map(listings -> VolumeListing.holder(listings, name, meant).node())
        .map(
            node ->
                locks.newLock(name, node, VolumeLocks.EXPORTED).setLive(request.getLive()).build())
        .compose(
            lock ->
                locks.withLock(caller, lock, () -> {}, () -> recordAndSend(caller, lock, response)))
        .onSuccess(done -> response.send(VolumeChunk.newBuilder().setLast(true).build()));
  }

  /** The event comes first, so that an export that is cut short leaves a trace too. */
  private Future<Void> recordAndSend(
      CertificateIdentity caller, VolumeLock lock, ResponseStream<VolumeChunk> response) {
    return commits
        .submit(caller.name(), proposal -> VolumeLocks.recordExport(proposal, lock))
        .compose(recorded -> send(lock, response));
  }

  private Future<Void> send(VolumeLock lock, ResponseStream<VolumeChunk> response) {
    VolumeRelay.Peer client =
        relay.client(
            () -> succeededFuture(Optional.empty()),
            message -> {
              ByteString data = message.getVolume().getChunk().getData();
              if (!data.isEmpty()) response.send(VolumeChunk.newBuilder().setData(data).build());
              return response.drained();
            });
    VolumeRequest.Builder request =
        VolumeLockHolder.request(VOLUME_ACTION_SEND, lock)
            .setArchive(lock.getLive() ? ARCHIVE_KIND_LIVE : ARCHIVE_KIND_UNSPECIFIED);
    return relay
        .open(
            lock.getNodeId(),
            request,
            response.closed(),
            agent -> relay.pass(agent, client, bytes -> {}))
        .andThen(done -> client.stream().close("it has ended"));
  }
}
