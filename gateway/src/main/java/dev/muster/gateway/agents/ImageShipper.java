package dev.muster.gateway.agents;

import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;
import static java.util.Comparator.comparing;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.muster.api.v1.SendImageRequest;
import dev.muster.api.v1.SendImageResponse;
import dev.muster.api.v1.ShippedImage;
import dev.muster.api.v1.StoredImage;
import dev.muster.gateway.agents.ImageRelay.TransferException;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.command.ImageCopies;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.protocol.v1.TransferMessage;
import dev.muster.rules.ShippedImages;
import dev.muster.streams.OnDemandStreamReader;
import dev.muster.streams.TransferStream;
import dev.muster.time.SteadyClock;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves shipped images: from a client to two nodes, to a node whose task needs one, and to a
 * further node when a copy is lost. A client sends its layers once, and the nodes copy from each
 * other.
 */
public final class ImageShipper {
  private static final Logger LOG = LoggerFactory.getLogger(ImageShipper.class);
  private static final Duration REPLICATION_INTERVAL = Duration.ofSeconds(3);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(50);

  /** How long after a failed transfer a node is chosen last, and gets no copy unasked. */
  private static final Duration FAILURE_MEMORY = Duration.ofMinutes(1);

  private static final int MAX_UPLOADS_PER_STACK = 8;
  private static final int MAX_UNUSED_PER_STACK = 1_000;
  private static final int MAX_FETCHES = 8;
  private static final int MAX_QUEUED_FETCHES = 1_000;

  private final Vertx vertx;
  private final ClusterView view;
  private final TransferBroker transfers;
  private final ImageRelay relay;
  private final Duration reportTimeout;
  private final Map<String, Instant> lastFailures = new HashMap<>();
  private final Multiset<String> uploadingStacks = HashMultiset.create();
  private final Deque<Promise<Void>> queuedFetches = new ArrayDeque<>();
  private int fetches;
  private Future<Void> replication = succeededFuture();

  ImageShipper(Vertx vertx, ClusterView view, TransferBroker transfers, Duration reportTimeout) {
    this.vertx = vertx;
    this.view = view;
    this.transfers = transfers;
    relay = new ImageRelay(vertx);
    this.reportTimeout = reportTimeout;
  }

  /** Serves a client's SendImage, once its stack is authorised. Fails with an ApiException. */
  public Future<Void> upload(
      ShippedImage image,
      OnDemandStreamReader<SendImageRequest> requests,
      ResponseStream<SendImageResponse> response) {
    Optional<String> error = ShippedImages.findError(image);
    if (error.isPresent()) throw ApiException.invalid("the image cannot be sent: " + error.get());
    String stack = image.getStack();
    if (uploadingStacks.count(stack) >= MAX_UPLOADS_PER_STACK)
      throw ApiException.refused(
          MAX_UPLOADS_PER_STACK + " images of " + stack + " are being sent already");
    String key = ShippedImages.key(image);
    var copies = new ImageCopies(view);
    if (copies.countUnused(stack) >= MAX_UNUSED_PER_STACK)
      throw ApiException.refused(
          "the nodes hold "
              + MAX_UNUSED_PER_STACK
              + " unused images of "
              + stack
              + "; try again in an hour");
    NodeView first =
        healthyFirst(Stream.concat(copies.holders(key).stream(), copies.candidates(key).stream()))
            .stream()
            .findFirst()
            .orElseThrow(() -> ApiException.refused("no node is up that could store the image"));
    TransferStream client = streamOf(requests, response);
    uploadingStacks.add(stack);
    return store(key, first, receiver -> relay.relay(image, client, receiver))
        .recover(
            cause ->
                failedFuture(
                    uploadError(
                        cause, !TransferException.isOfSender(cause) && view.nodes().size() > 1)))
        .compose(
            stored ->
                addCopies(key, new HashSet<>(), new ArrayList<>())
                    .recover(cause -> failedFuture(uploadError(cause, false))))
        .andThen(
            done -> {
              uploadingStacks.remove(stack);
              client.close("it has ended");
            })
        .onSuccess(done -> response.send(storedResponse(key)));
  }

  /** ABORTED tells the client that the same call again would go to another node. */
  private static ApiException uploadError(Throwable cause, boolean otherNodeMayDo) {
    ErrorCode code = otherNodeMayDo ? ErrorCode.ABORTED : ErrorCode.FAILED_PRECONDITION;
    return new ApiException(code, "the image was not stored: " + cause.getMessage());
  }

  /** Serves a node whose task needs the image. */
  Future<Void> fetch(String nodeId, String key, TransferStream receiver) {
    if (!ImageCopies.isNeededOn(view, nodeId, key))
      return failedFuture("no task of this node runs that image");
    if (queuedFetches.size() >= MAX_QUEUED_FETCHES)
      return failedFuture("too many nodes are waiting for images");
    Promise<Void> turn = Promise.promise();
    queuedFetches.add(turn);
    startFetches();
    return turn.future()
        .compose(started -> copy(key, nodeId, receiver))
        .andThen(
            done -> {
              fetches--;
              vertx.runOnContext(next -> startFetches());
            });
  }

  /** Replaces lost copies, one at a time, until the calling verticle is undeployed. */
  void replicateWhile(BooleanSupplier leads) {
    vertx.setPeriodic(
        REPLICATION_INTERVAL.toMillis(),
        timer -> {
          if (leads.getAsBoolean() && replication.isComplete()) replication = replicate();
        });
  }

  private Future<Void> replicate() {
    lastFailures.values().removeIf(time -> time.plus(FAILURE_MEMORY).isBefore(SteadyClock.now()));
    List<String> keys = new ArrayList<>(new ImageCopies(view).toReplicate());
    // An image that cannot be copied must not keep the same others waiting each time.
    Collections.shuffle(keys);
    Future<Void> all = succeededFuture();
    for (String key : keys) {
      all =
          all.compose(
                  done -> addCopies(key, new HashSet<>(lastFailures.keySet()), new ArrayList<>()))
              .otherwiseEmpty();
    }
    return all;
  }

  /** Copies the image to further nodes until it has enough copies, and tries each node once. */
  private Future<Void> addCopies(String key, Set<String> tried, List<String> errors) {
    var copies = new ImageCopies(view);
    if (copies.hasEnough(key)) return succeededFuture();
    List<NodeView> left =
        healthyFirst(copies.candidates(key).stream().filter(node -> !tried.contains(node.id())));
    if (left.isEmpty())
      return failedFuture("no second node could take a copy: " + String.join("; ", errors));
    NodeView target = left.get(0);
    tried.add(target.id());
    return store(key, target, receiver -> copy(key, target.id(), receiver))
        .onFailure(cause -> errors.add(String.valueOf(cause.getMessage())))
        .transform(done -> addCopies(key, tried, errors));
  }

  /** Runs a transfer to the node, and waits until the node's report lists the image. */
  private Future<Void> store(
      String key, NodeView target, Function<TransferStream, Future<Void>> transfer) {
    return transfers
        .withAgent(target.id(), transfer)
        .compose(stored -> awaitReport(key, target.id(), SteadyClock.now().plus(reportTimeout)))
        .onSuccess(done -> LOG.info("{} has the image {}", target.name(), key))
        .recover(
            cause ->
                TransferException.isOfSender(cause)
                    ? failedFuture(cause)
                    : blame(target, key, cause));
  }

  /** Sends the image from a node that has it. */
  private Future<Void> copy(String key, String targetId, TransferStream receiver) {
    List<NodeView> holders = new ArrayList<>(new ImageCopies(view).holders(key));
    holders.removeIf(node -> node.id().equals(targetId));
    if (holders.isEmpty()) return failedFuture("no node that is up has this image");
    Collections.shuffle(holders);
    NodeView source = healthyFirst(holders.stream()).get(0);
    return transfers
        .withAgent(
            source.id(),
            sender ->
                ImageRelay.request(sender, key)
                    .compose(image -> relay.relay(image, sender, receiver)))
        .recover(
            cause -> {
              if (cause instanceof TransferException && !TransferException.isOfSender(cause))
                return failedFuture(cause);
              return blame(source, key, cause)
                  .recover(named -> failedFuture(new TransferException(true, named)));
            });
  }

  private Future<Void> blame(NodeView node, String key, Throwable cause) {
    lastFailures.put(node.id(), SteadyClock.now());
    LOG.warn("The transfer of the image {} failed on {}: {}", key, node.name(), cause.getMessage());
    return failedFuture(node.name() + ": " + cause.getMessage());
  }

  private Future<Void> awaitReport(String key, String nodeId, Instant deadline) {
    if (view.hasNode(nodeId, node -> node.status().getShippedImagesList().contains(key)))
      return succeededFuture();
    if (SteadyClock.now().isAfter(deadline))
      return failedFuture("its agent does not report the image");
    return vertx
        .timer(POLL_INTERVAL.toMillis())
        .compose(fired -> awaitReport(key, nodeId, deadline));
  }

  private void startFetches() {
    while (fetches < MAX_FETCHES && !queuedFetches.isEmpty()) {
      fetches++;
      queuedFetches.remove().complete();
    }
  }

  /** Keeps the order, but for the nodes that have failed lately. */
  private List<NodeView> healthyFirst(Stream<NodeView> nodes) {
    return nodes
        .sorted(comparing(node -> lastFailures.getOrDefault(node.id(), Instant.MIN)))
        .toList();
  }

  private SendImageResponse storedResponse(String key) {
    List<String> names =
        new ImageCopies(view).holders(key).stream().map(NodeView::name).sorted().toList();
    return SendImageResponse.newBuilder()
        .setStored(StoredImage.newBuilder().setKey(key).addAllNodes(names))
        .build();
  }

  private TransferStream streamOf(
      OnDemandStreamReader<SendImageRequest> requests, ResponseStream<SendImageResponse> response) {
    Function<SendImageRequest, TransferMessage> wrap =
        request -> TransferMessage.newBuilder().setFromSender(request).build();
    var stream =
        new TransferStream(
            vertx,
            () -> requests.next().map(next -> next.map(wrap)),
            message -> {
              response.send(message.getFromReceiver());
              return response.drained();
            });
    response.closed().onComplete(left -> stream.close("the client has gone"));
    return stream;
  }
}
