package dev.muster.gateway.agents;

import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.ApiException;
import dev.muster.model.command.ImagePinPlanner;
import dev.muster.model.command.RegistryLoginChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.time.SteadyClock;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Resolves images and tests registry logins through the nodes' engines, so that the engines' own
 * mirrors and certificates apply.
 */
public record ImageResolver(
    Vertx vertx,
    ClusterView view,
    Function<String, Optional<AgentSession>> sessions,
    AgentTimeouts timeouts) {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

  /** The delays between retries of a tag that could not be checked. Their sum is the deadline. */
  private static final List<Duration> RETRY_DELAYS =
      Stream.of(1, 2, 4, 8, 15).map(Duration::ofSeconds).toList();

  /**
   * Resolves the plan's images, and retries the tags that could not be checked. Fails with an
   * {@link ApiException} if a tag is still unchecked after the retries.
   */
  public Future<Map<String, Map<String, ResolveReply>>> check(
      ImagePinPlanner plan, SecretCipher cipher) {
    Instant deadline =
        SteadyClock.now().plus(RETRY_DELAYS.stream().reduce(Duration.ZERO, Duration::plus));
    Map<String, ImagePinPlanner.Query> queries = plan.queries(cipher);
    return resolve(queries).compose(replies -> recheck(plan, queries, replies, 0, deadline));
  }

  private Future<Map<String, Map<String, ResolveReply>>> recheck(
      ImagePinPlanner plan,
      Map<String, ImagePinPlanner.Query> queries,
      Map<String, Map<String, ResolveReply>> replies,
      int retry,
      Instant deadline) {
    List<ServiceProblem> unchecked = plan.uncheckedImages(replies);
    if (unchecked.isEmpty()) return Future.succeededFuture(replies);
    long millisLeft = Duration.between(SteadyClock.now(), deadline).toMillis();
    // Retrying a password that the registry refused would only get the account locked.
    boolean refused = unchecked.stream().anyMatch(service -> isLoginRefused(service.getProblem()));
    if (refused || millisLeft <= 0 || retry == RETRY_DELAYS.size())
      throw ApiException.refused(ImagePinPlanner.describeUnchecked(unchecked), unchecked);
    Map<String, ImagePinPlanner.Query> again = new HashMap<>(queries);
    again.values().removeIf(query -> !query.concerns(unchecked));
    List<Long> revisions = plan.revisionNumbers();
    return vertx
        .timer(Math.min(RETRY_DELAYS.get(retry).toMillis(), millisLeft))
        .compose(fired -> resolve(again))
        .compose(
            fresh -> {
              // The user may have given up on this deploy and made a newer one.
              if (!plan.revisionNumbers().equals(revisions))
                throw ApiException.refused(
                    "nothing was deployed, because another change landed while the registry was being tried");
              Map<String, Map<String, ResolveReply>> merged = new HashMap<>(replies);
              merged.putAll(fresh);
              return recheck(plan, queries, merged, retry + 1, deadline);
            });
  }

  /**
   * Has a node's engine log in to the registry, and fails with an {@link ApiException} unless a
   * login succeeds. Other nodes are tried only if the registry does not answer the first.
   */
  public Future<Void> tryLogin(RegistryCredential given) {
    RegistryCredential credential = RegistryLoginChanges.validate(given);
    ResolveRequest request = ResolveRequest.newBuilder().setCredential(credential).build();
    Predicate<ResolveReply> enough =
        reply -> !reply.hasProblem() || isLoginRefused(reply.getProblem());
    return awaitReadyNode(timeouts.connectWait())
        .compose(found -> askOneThenAll(node -> true, request, enough))
        .otherwise(cause -> Map.of("", noEngineReply(cause)))
        .map(
            replies -> {
              RegistryLoginChanges.requireAccepted(credential, replies.values());
              return credential;
            })
        .mapEmpty();
  }

  private static boolean isLoginRefused(Problem problem) {
    return problem.getCause() == CAUSE_IMAGE_REFUSED;
  }

  /** The replies by service, then by node id. If no engine can be asked, the reply says so. */
  public Future<Map<String, Map<String, ResolveReply>>> resolve(
      Map<String, ImagePinPlanner.Query> questions) {
    if (questions.isEmpty()) return Future.succeededFuture(Map.of());
    Future<Void> anyReady = awaitReadyNode(timeouts.connectWait());
    // Services with the same question share one answer.
    Map<ImagePinPlanner.Query, Future<Map<String, ResolveReply>>> answers =
        Maps.toMap(
            Set.copyOf(questions.values()),
            question ->
                anyReady
                    .compose(found -> resolve(question))
                    .otherwise(cause -> Map.of("", noEngineReply(cause))));
    return all(Maps.transformValues(questions, question -> requireNonNull(answers.get(question))));
  }

  /** One node's reply is enough if the registry has the image. If not, another node may have it. */
  private Future<Map<String, ResolveReply>> resolve(ImagePinPlanner.Query question) {
    Predicate<NodeView> eligible = node -> question.mayRunOn(node.record());
    Predicate<NodeView> asked = readyNodes().anyMatch(eligible) ? eligible : node -> true;
    return askOneThenAll(asked, question.request(), ResolveReply::hasResolved);
  }

  /** Asks one node, then all the others unless the first reply is enough. */
  private Future<Map<String, ResolveReply>> askOneThenAll(
      Predicate<NodeView> asked, ResolveRequest request, Predicate<ResolveReply> enough) {
    NodeView firstNode = readyNodes().filter(asked).findFirst().orElseThrow();
    Future<ResolveReply> first = resolve(firstNode, request);
    return first.compose(
        reply -> {
          Map<String, Future<ResolveReply>> replies =
              new LinkedHashMap<>(Map.of(firstNode.id(), first));
          if (!enough.test(reply))
            readyNodes()
                .filter(asked)
                .forEach(node -> replies.computeIfAbsent(node.id(), id -> resolve(node, request)));
          return all(replies);
        });
  }

  private Future<ResolveReply> resolve(NodeView node, ResolveRequest request) {
    Function<String, GatewayMessage.Builder> message =
        id -> GatewayMessage.newBuilder().setResolveRequest(request.toBuilder().setId(id));
    return sessions
        .apply(node.id())
        .map(session -> session.sendRequest(message, timeouts.replyTimeout()))
        .orElseGet(() -> Future.failedFuture("its agent has disconnected"))
        .map(AgentMessage::getResolveReply)
        .otherwise(ImageResolver::noEngineReply);
  }

  private Stream<NodeView> readyNodes() {
    return view.nodes().stream()
        .filter(node -> node.ready() && sessions.apply(node.id()).isPresent());
  }

  private Future<Void> awaitReadyNode(Duration timeout) {
    if (readyNodes().findAny().isPresent()) return Future.succeededFuture();
    if (timeout.isNegative())
      return Future.failedFuture(
          NodeFilter.summarizeReasons(
              view.nodes().stream()
                  .map(node -> node.ready() ? "its agent is not connected" : node.notReadyReason())
                  .toList()));
    return vertx
        .timer(POLL_INTERVAL.toMillis())
        .compose(fired -> awaitReadyNode(timeout.minus(POLL_INTERVAL)));
  }

  private static <T> Future<Map<String, T>> all(Map<String, Future<T>> futures) {
    return Future.all(List.copyOf(futures.values()))
        .map(done -> new LinkedHashMap<>(Maps.transformValues(futures, Future::result)));
  }

  private static ResolveReply noEngineReply(Throwable cause) {
    String why = cause instanceof TimeoutException ? "the node did not answer" : cause.getMessage();
    return ResolveReply.newBuilder()
        .setProblem(
            Problem.newBuilder()
                .setCause(CAUSE_ENGINE_UNAVAILABLE)
                .setMessage("no engine could ask the registry: " + why)
                .setCount(1))
        .build();
  }
}
