package dev.muster.gateway.volumes;

import static dev.muster.api.v1.VolumeState.VOLUME_STATE_STALE;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_INSTALL;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_RECEIVE;
import static io.vertx.core.Future.succeededFuture;

import dev.muster.api.v1.ImportVolumeRequest;
import dev.muster.api.v1.ImportVolumeResponse;
import dev.muster.api.v1.ImportVolumeStart;
import dev.muster.api.v1.Volume;
import dev.muster.gateway.agents.VolumeRelay;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.ApiException;
import dev.muster.model.view.ClusterView;
import dev.muster.model.volume.VolumeLocks;
import dev.muster.model.volume.VolumesView;
import dev.muster.protocol.v1.TransferMessage;
import dev.muster.protocol.v1.VolumeAction;
import dev.muster.protocol.v1.VolumeMessage;
import dev.muster.protocol.v1.VolumeRequest;
import dev.muster.rules.ShippedImages;
import dev.muster.rules.VolumeNames;
import dev.muster.store.v1.VolumeLock;
import dev.muster.streams.OnDemandStreamReader;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Supplier;

/** Serves the call that makes a volume from a client's archive. */
record VolumeImporter(
    ClusterView view, VolumeRelay relay, VolumeLister lister, VolumeLockHolder locks) {
  Future<Void> importArchive(
      CertificateIdentity caller,
      ImportVolumeStart start,
      ResponseStream<ImportVolumeResponse> response,
      OnDemandStreamReader<ImportVolumeRequest> requests) {
    String name = start.getName();
    if (!VolumeNames.isValid(name))
      throw ApiException.invalid(
          "'" + name + "' cannot be a volume's name: use " + VolumeNames.RULE);
    return lister
        .ask(start.getNode())
        .map(listings -> target(listings, start))
        .compose(
            target -> {
              VolumeLock lock = locks.newLock(name, target.node(), VolumeLocks.IMPORTED).build();
              String aside = target.has(name) ? VolumeNames.setAside(name, lock.getId()) : "";
              Supplier<Future<Void>> work =
                  () ->
                      receive(lock, request(VOLUME_ACTION_RECEIVE, lock, aside), requests, response)
                          .compose(
                              received ->
                                  locks.change(lock, request(VOLUME_ACTION_INSTALL, lock, aside)));
              return locks
                  .withLock(caller, lock, () -> {}, work)
                  .compose(done -> describe(lock, aside));
            })
        .onSuccess(response::send)
        .mapEmpty();
  }

  private static VolumeListing target(List<VolumeListing> listings, ImportVolumeStart start) {
    String name = start.getName();
    if (listings.size() != 1 && !start.getReplace())
      throw ApiException.invalid("name the node that is to have " + name + ", with --node");
    VolumeListing target =
        listings.size() == 1
            ? listings.get(0).requireAnswered()
            : VolumeListing.holder(
                listings, name, volume -> volume.getState() != VOLUME_STATE_STALE);
    if (!target.has(name)) return target;
    if (!start.getReplace())
      throw ApiException.alreadyExists(
          "%s has a volume named %s. With --replace, that is kept under a new name"
              .formatted(target.node().name(), name));
    VolumeLocks.requireReplaceable(target.named(name).orElseThrow(() -> target.notOurs(name)));
    return target;
  }

  private Future<Void> receive(
      VolumeLock lock,
      VolumeRequest.Builder request,
      OnDemandStreamReader<ImportVolumeRequest> requests,
      ResponseStream<ImportVolumeResponse> response) {
    VolumeRelay.Peer client =
        relay.client(
            () -> requests.next().map(next -> next.map(VolumeImporter::chunkOf)),
            message -> succeededFuture());
    return relay
        .open(
            lock.getNodeId(),
            request,
            response.closed(),
            agent ->
                agent
                    .read()
                    .onSuccess(ready -> response.send(ImportVolumeResponse.getDefaultInstance()))
                    .compose(ready -> relay.deliver(client, agent, bytes -> {})))
        .andThen(done -> client.stream().close("it has ended"));
  }

  /** The result, with the volume as a list would show it now. */
  private Future<ImportVolumeResponse> describe(VolumeLock lock, String aside) {
    String name = lock.getVolume();
    return lister
        .ask(lock.getNodeId())
        .map(listings -> listings.get(0))
        .map(
            listing ->
                ImportVolumeResponse.newBuilder()
                    .setVolume(
                        listing
                            .named(name)
                            .orElse(
                                Volume.newBuilder()
                                    .setName(name)
                                    .setNode(listing.node().name())
                                    .build()))
                    .setReplaced(aside)
                    .addAllWarnings(VolumeLocks.importWarnings(view, name, listing.node()))
                    .build());
  }

  private VolumeRequest.Builder request(VolumeAction action, VolumeLock lock, String aside) {
    return VolumeLockHolder.request(action, lock)
        .setStaging(VolumesView.of(view).stagingName(lock.getId()))
        .setSetAsideAs(aside);
  }

  private static TransferMessage chunkOf(ImportVolumeRequest request) {
    if (!request.hasChunk() || request.getChunk().getData().size() > ShippedImages.MAX_CHUNK_BYTES)
      throw ApiException.invalid("a start may be followed only by chunks, of at most 1 MiB each");
    return TransferMessage.newBuilder()
        .setVolume(VolumeMessage.newBuilder().setChunk(request.getChunk()))
        .build();
  }
}
