package dev.muster.gateway.volumes;

import static dev.muster.api.v1.VolumeState.VOLUME_STATE_STALE;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_LIVE;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_UNSPECIFIED;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_INSTALL;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_RECEIVE;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_REMOVE;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_SEND;
import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;
import static java.util.stream.Collectors.joining;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.ExportVolumeRequest;
import dev.muster.api.v1.ImportVolumeRequest;
import dev.muster.api.v1.ImportVolumeResponse;
import dev.muster.api.v1.ImportVolumeStart;
import dev.muster.api.v1.ListVolumesRequest;
import dev.muster.api.v1.ListVolumesResponse;
import dev.muster.api.v1.RemoveVolumeRequest;
import dev.muster.api.v1.Volume;
import dev.muster.api.v1.VolumeChunk;
import dev.muster.gateway.agents.VolumeRelay;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.volume.VolumeCatalog;
import dev.muster.model.volume.VolumeLocks;
import dev.muster.model.volume.VolumesView;
import dev.muster.protocol.v1.EngineVolume;
import dev.muster.protocol.v1.ImageTransferMessage;
import dev.muster.protocol.v1.VolumeAction;
import dev.muster.protocol.v1.VolumeMessage;
import dev.muster.protocol.v1.VolumeRequest;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ShippedImages;
import dev.muster.rules.VolumeNames;
import dev.muster.state.commit.CommitQueue;
import dev.muster.store.v1.VolumeLock;
import dev.muster.streams.ImageTransferStream;
import dev.muster.streams.OnDemandStreamReader;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/** Serves the calls that list, remove, export and import volumes. */
public final class VolumeHandler {
  private static final Duration CHANGE_LIMIT = Duration.ofMinutes(4);
  private static final Duration REPORT_LIMIT = Duration.ofSeconds(15);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(50);

  private final Vertx vertx;
  private final ClusterView view;
  private final CommitQueue commits;
  private final VolumeRelay relay;
  private final RandomGenerator random;
  private final VolumeLister lister;
  private final Set<String> heldLocks = new HashSet<>();

  public VolumeHandler(
      Vertx vertx,
      ClusterView view,
      CommitQueue commits,
      VolumeRelay relay,
      RandomGenerator random) {
    this.vertx = vertx;
    this.view = view;
    this.commits = commits;
    this.relay = relay;
    this.random = random;
    lister = new VolumeLister(view, relay);
  }

  /** A live view of the ids of the locks whose calls are under way. */
  public Set<String> heldLocks() {
    return Collections.unmodifiableSet(heldLocks);
  }

  public Future<ListVolumesResponse> list(ListVolumesRequest request) {
    return lister.list(request);
  }

  public Future<Volume> remove(CertificateIdentity caller, RemoveVolumeRequest request) {
    return lister
        .ask(request.getNode())
        .compose(
            listings -> {
              VolumeLister.Listing holder = holder(listings, request.getName(), volume -> true);
              EngineVolume found =
                  holder.found().stream()
                      .filter(volume -> volume.getName().equals(request.getName()))
                      .findFirst()
                      .orElseThrow();
              VolumeLock lock = newLock(request.getName(), holder.node(), VolumeLocks.REMOVED);
              // A deploy may have come since the node answered.
              Runnable check =
                  () ->
                      new VolumeCatalog(view, holder.node())
                          .describe(found)
                          .ifPresent(
                              volume -> VolumeLocks.requireRemovable(volume, request.getForce()));
              return withLock(
                      caller,
                      lock,
                      check,
                      () ->
                          relay
                              .ask(
                                  lock.getNodeId(),
                                  request(VOLUME_ACTION_REMOVE, lock),
                                  CHANGE_LIMIT)
                              .compose(removed -> awaitReport(lock, false)))
                  .map(holder.named(request.getName()).orElseThrow());
            });
  }

  public Future<Void> export(
      CertificateIdentity caller,
      ExportVolumeRequest request,
      ResponseStream<VolumeChunk> response) {
    Predicate<Volume> meant =
        volume -> !request.getNode().isEmpty() || volume.getState() != VOLUME_STATE_STALE;
    return lister
        .ask(request.getNode())
        .compose(
            listings -> {
              VolumeLock lock =
                  newLock(
                          request.getName(),
                          holder(listings, request.getName(), meant).node(),
                          VolumeLocks.EXPORTED)
                      .toBuilder()
                      .setLive(request.getLive())
                      .build();
              // The event comes first, so that an export that is cut short leaves a trace too.
              Supplier<Future<Void>> send =
                  () ->
                      commits
                          .submit(
                              caller.name(), proposal -> VolumeLocks.recordExport(proposal, lock))
                          .compose(recorded -> send(lock, response));
              return withLock(caller, lock, () -> {}, send);
            })
        .onSuccess(done -> response.send(VolumeChunk.newBuilder().setLast(true).build()));
  }

  public Future<Void> importArchive(
      CertificateIdentity caller,
      ImportVolumeRequest first,
      ResponseStream<ImportVolumeResponse> response,
      OnDemandStreamReader<ImportVolumeRequest> requests) {
    ImportVolumeStart start = first.getStart();
    if (!VolumeNames.isValid(start.getName()))
      throw ApiException.invalid(
          "'" + start.getName() + "' cannot be a volume's name: use " + VolumeNames.RULE);
    return lister
        .ask(start.getNode())
        .compose(
            listings -> {
              VolumeLister.Listing target = importTarget(listings, start);
              VolumeLock lock = newLock(start.getName(), target.node(), VolumeLocks.IMPORTED);
              String aside =
                  target.has(start.getName())
                      ? VolumeNames.setAside(start.getName(), lock.getId())
                      : "";
              Function<VolumeAction, VolumeRequest.Builder> step =
                  action ->
                      request(action, lock)
                          .setStaging(VolumesView.of(view).stagingName(lock.getId()))
                          .setSetAsideAs(aside);
              return withLock(
                      caller,
                      lock,
                      () -> {},
                      () ->
                          receive(lock, step.apply(VOLUME_ACTION_RECEIVE), requests, response)
                              .compose(
                                  received -> install(lock, step.apply(VOLUME_ACTION_INSTALL))))
                  .onSuccess(
                      done ->
                          response.send(
                              ImportVolumeResponse.newBuilder()
                                  .setVolume(
                                      Volume.newBuilder()
                                          .setName(start.getName())
                                          .setNode(target.node().name()))
                                  .setReplaced(aside)
                                  .addAllWarnings(
                                      VolumeLocks.importWarnings(
                                          view, start.getName(), target.node()))
                                  .build()));
            });
  }

  private static VolumeLister.Listing importTarget(
      List<VolumeLister.Listing> listings, ImportVolumeStart start) {
    String name = start.getName();
    if (listings.size() != 1 && !start.getReplace())
      throw ApiException.invalid("name the node that is to have " + name + ", with --node");
    VolumeLister.Listing target =
        listings.size() == 1
            ? answered(listings.get(0))
            : holder(listings, name, volume -> volume.getState() != VOLUME_STATE_STALE);
    if (!target.has(name)) return target;
    if (!start.getReplace())
      throw ApiException.alreadyExists(
          "%s has a volume named %s. With --replace, that is kept under a new name"
              .formatted(target.node().name(), name));
    VolumeLocks.requireReplaceable(target.named(name).orElseThrow(() -> notOurs(name, target)));
    return target;
  }

  private Future<Void> send(VolumeLock lock, ResponseStream<VolumeChunk> response) {
    VolumeRelay.Party client =
        client(
            () -> succeededFuture(Optional.empty()),
            message -> {
              ByteString data = message.getVolume().getChunk().getData();
              if (!data.isEmpty()) response.send(VolumeChunk.newBuilder().setData(data).build());
              return response.drained();
            });
    VolumeRequest.Builder request =
        request(VOLUME_ACTION_SEND, lock)
            .setArchive(lock.getLive() ? ARCHIVE_KIND_LIVE : ARCHIVE_KIND_UNSPECIFIED);
    return relay
        .open(
            lock.getNodeId(),
            request,
            response.closed(),
            agent -> relay.pass(agent, client, bytes -> {}))
        .andThen(done -> client.stream().close("it has ended"));
  }

  private Future<Void> receive(
      VolumeLock lock,
      VolumeRequest.Builder request,
      OnDemandStreamReader<ImportVolumeRequest> requests,
      ResponseStream<ImportVolumeResponse> response) {
    VolumeRelay.Party client =
        client(
            () -> requests.next().map(next -> next.map(VolumeHandler::chunkOf)),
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

  private Future<Void> install(VolumeLock lock, VolumeRequest.Builder request) {
    return relay
        .ask(lock.getNodeId(), request, CHANGE_LIMIT)
        .compose(installed -> awaitReport(lock, true));
  }

  private static ImageTransferMessage chunkOf(ImportVolumeRequest request) {
    if (!request.hasChunk() || request.getChunk().getData().size() > ShippedImages.MAX_CHUNK_BYTES)
      throw ApiException.invalid("a start may be followed only by chunks, of at most 1 MiB each");
    return ImageTransferMessage.newBuilder()
        .setVolume(VolumeMessage.newBuilder().setChunk(request.getChunk()))
        .build();
  }

  private VolumeRelay.Party client(
      Supplier<Future<Optional<ImageTransferMessage>>> in,
      Function<ImageTransferMessage, Future<Void>> out) {
    return new VolumeRelay.Party("the client", new ImageTransferStream(vertx, in, out));
  }

  /** The scheduler goes by reports, so a deploy that follows at once must find this one. */
  private Future<Void> awaitReport(VolumeLock lock, boolean present) {
    Instant deadline = Instant.now().plus(REPORT_LIMIT);
    BooleanSupplier reported =
        () ->
            VolumeNames.isNamedByEngine(lock.getVolume())
                || view.hasNode(
                    lock.getNodeId(),
                    node -> node.status().getVolumesList().contains(lock.getVolume()) == present);
    return ImageTransferStream.repeat(
        vertx.getOrCreateContext(),
        () ->
            vertx
                .timer(POLL_INTERVAL.toMillis())
                .map(fired -> reported.getAsBoolean() || Instant.now().isAfter(deadline)));
  }

  /** A lock that is no longer held is released by the {@link VolumeSupervisor}, if not here. */
  private Future<Void> withLock(
      CertificateIdentity caller, VolumeLock lock, Runnable check, Supplier<Future<Void>> work) {
    heldLocks.add(lock.getId());
    return commits
        .submit(
            caller.name(),
            proposal -> {
              check.run();
              VolumeLocks.acquire(proposal, lock);
              return lock;
            })
        .compose(
            locked -> {
              VolumeLocks.requireUnused(view, lock);
              return work.get();
            })
        .compose(
            done ->
                commits.submit(
                    caller.name(),
                    proposal -> {
                      VolumeLocks.complete(proposal, lock);
                      return lock;
                    }))
        .andThen(done -> heldLocks.remove(lock.getId()))
        .eventually(
            () -> commits.submitInternal(proposal -> VolumeLocks.release(proposal, lock.getId())))
        .recover(VolumeHandler::toApiException)
        .mapEmpty();
  }

  /** The one node whose volume of this name is meant. */
  private static VolumeLister.Listing holder(
      List<VolumeLister.Listing> listings, String name, Predicate<Volume> meant) {
    List<VolumeLister.Listing> holders =
        listings.stream().filter(listing -> listing.named(name).filter(meant).isPresent()).toList();
    if (holders.size() == 1) return answered(holders.get(0));
    if (holders.size() > 1)
      throw ApiException.refused(
          "%s is on %s: name one with --node"
              .formatted(
                  name,
                  holders.stream()
                      .map(listing -> listing.node().name())
                      .sorted()
                      .collect(joining(", "))));
    for (VolumeLister.Listing listing : listings) {
      if (listing.named(name).isPresent())
        throw ApiException.refused(
            "there is only a stale copy of %s. To use it, add --node %s"
                .formatted(name, listing.node().name()));
      if (answered(listing).has(name)) throw notOurs(name, listing);
    }
    throw ApiException.notFound(
        "there is no volume "
            + name
            + (listings.size() == 1 ? " on " + listings.get(0).node().name() : ""));
  }

  private static VolumeLister.Listing answered(VolumeLister.Listing listing) {
    if (listing.failure().isPresent()) throw ApiException.refused(listing.failure().get());
    return listing;
  }

  private static ApiException notOurs(String name, VolumeLister.Listing listing) {
    return ApiException.refused(
        "%s on %s is not one of this cluster's volumes, and is left alone"
            .formatted(name, listing.node().name()));
  }

  private VolumeLock newLock(String volume, NodeView node, String purpose) {
    return VolumeLock.newBuilder()
        .setId(ObjectNames.newId(random))
        .setVolume(volume)
        .setNodeId(node.id())
        .setPurpose(purpose)
        .build();
  }

  private static VolumeRequest.Builder request(VolumeAction action, VolumeLock lock) {
    return VolumeRequest.newBuilder().setAction(action).setVolume(lock.getVolume());
  }

  private static <T> Future<T> toApiException(Throwable cause) {
    if (cause instanceof ApiException) return failedFuture(cause);
    String message = String.valueOf(cause.getMessage());
    return failedFuture(
        cause instanceof VolumeRelay.AgentFailure
            ? ApiException.refused(message)
            : new ApiException(
                ErrorCode.UNKNOWN,
                "the transfer broke off: " + message + ". `muster volume ls` shows what is there"));
  }
}
