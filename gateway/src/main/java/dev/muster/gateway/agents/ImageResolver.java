package dev.muster.gateway.agents;

import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;
import static java.util.stream.Collectors.toMap;

import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.ApiException;
import dev.muster.model.command.ImagePlanner;
import dev.muster.model.command.RegistryCredentials;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Resolves images and tests registry logins through the nodes' engines, so that the engines' own mirrors and certificates apply.
 */
public final class ImageResolver {
  private static final Duration LOOK_AGAIN = Duration.ofMillis(100);

  /**
   * The delays between retries of a tag that could not be checked. Their sum is the deadline.
   */
  private static final List<Duration> RETRIES =
      Stream.of(1, 2, 4, 8, 15).map(Duration::ofSeconds).toList();

  private final Vertx vertx;
  private final ClusterView view;
  private final Function<String, Optional<AgentSession>> sessions;
  private final AgentTimeouts timing;

  ImageResolver(
      Vertx vertx,
      ClusterView view,
      Function<String, Optional<AgentSession>> sessions,
      AgentTimeouts timing) {
    this.vertx = vertx;
    this.view = view;
    this.sessions = sessions;
    this.timing = timing;
  }

  /**
   * Resolves the plan's images, and retries the tags that could not be checked. Fails with an {@link ApiException} if a tag is still unchecked after the retries.
   */
  public Future<Map<String, Map<String, ResolveReply>>> check(ImagePlanner plan) {
    Instant deadline = Instant.now().plus(RETRIES.stream().reduce(Duration.ZERO, Duration::plus));
    return ask(plan.questions()).compose(replies -> recheck(plan, replies, 0, deadline));
  }

  private Future<Map<String, Map<String, ResolveReply>>> recheck(
      ImagePlanner plan,
      Map<String, Map<String, ResolveReply>> replies,
      int retry,
      Instant deadline) {
    List<ServiceProblem> unchecked = plan.unchecked(replies);
    if (unchecked.isEmpty()) return Future.succeededFuture(replies);
    long left = Duration.between(Instant.now(), deadline).toMillis();
    // Retrying a password that the registry refused would only get the account locked.
    boolean refused = unchecked.stream().anyMatch(service -> refusal(service.getProblem()));
    if (refused || left <= 0 || retry == RETRIES.size())
      throw ApiException.refused(ImagePlanner.describeUnchecked(unchecked), unchecked);
    Map<String, ImagePlanner.Question> again = new HashMap<>(plan.questions());
    again.keySet().retainAll(unchecked.stream().map(ServiceProblem::getService).toList());
    List<Long> revisions = plan.revisions();
    return vertx
        .timer(Math.min(RETRIES.get(retry).toMillis(), left))
        .compose(fired -> ask(again))
        .compose(
            fresh -> {
              // The user may have given up on this deploy and made a newer one.
              if (!plan.revisions().equals(revisions))
                throw ApiException.refused(
                    "nothing was deployed, because another change landed while the registry was being tried");
              Map<String, Map<String, ResolveReply>> merged = new HashMap<>(replies);
              merged.putAll(fresh);
              return recheck(plan, merged, retry + 1, deadline);
            });
  }

  /**
   * Has a node's engine log in to the registry, and fails with an {@link ApiException} unless a login succeeds. Other nodes are tried only if the registry does not answer the first.
   */
  public Future<Void> tryLogin(RegistryCredential given) {
    RegistryCredential credential = RegistryCredentials.checked(given);
    ResolveRequest request = ResolveRequest.newBuilder().setCredential(credential).build();
    return awaitAny(timing.arrival())
        .compose(
            found ->
                askInTurn(
                    node -> true,
                    request,
                    reply -> !reply.hasProblem() || refusal(reply.getProblem())))
        .otherwise(cause -> Map.of("", unanswered(cause)))
        .map(
            replies -> {
              RegistryCredentials.requireAccepted(credential, replies.values());
              return credential;
            })
        .mapEmpty();
  }

  private static boolean refusal(Problem problem) {
    return problem.getCause() == CAUSE_IMAGE_REFUSED;
  }

  /**
   * The replies by service, then by node id. If no engine can be asked, the reply says so.
   */
  public Future<Map<String, Map<String, ResolveReply>>> ask(
      Map<String, ImagePlanner.Question> questions) {
    if (questions.isEmpty()) return Future.succeededFuture(Map.of());
    Future<Void> anyReady = awaitAny(timing.arrival());
    Map<ImagePlanner.Question, Future<Map<String, ResolveReply>>> asked = new HashMap<>();
    Map<String, Future<Map<String, ResolveReply>>> answers = new HashMap<>();
    questions.forEach(
        (service, question) ->
            answers.put(
                service,
                asked.computeIfAbsent(
                    question,
                    first ->
                        anyReady
                            .compose(found -> ask(question))
                            .otherwise(cause -> Map.of("", unanswered(cause))))));
    return all(answers);
  }

  /**
   * One node's reply is enough if the registry has the image. If not, another node may have it.
   */
  private Future<Map<String, ResolveReply>> ask(ImagePlanner.Question question) {
    Predicate<NodeView> eligible = node -> question.mayRunOn(node.record());
    Predicate<NodeView> asked = ready().anyMatch(eligible) ? eligible : node -> true;
    return askInTurn(asked, question.request(), ResolveReply::hasResolved);
  }

  /**
   * Asks one node, then all the others unless the first reply is enough.
   */
  private Future<Map<String, ResolveReply>> askInTurn(
      Predicate<NodeView> asked, ResolveRequest request, Predicate<ResolveReply> enough) {
    NodeView firstNode = ready().filter(asked).findFirst().orElseThrow();
    Future<ResolveReply> first = ask(firstNode, request);
    return first.compose(
        reply -> {
          Map<String, Future<ResolveReply>> replies =
              new LinkedHashMap<>(Map.of(firstNode.id(), first));
          if (!enough.test(reply))
            ready()
                .filter(asked)
                .forEach(node -> replies.computeIfAbsent(node.id(), id -> ask(node, request)));
          return all(replies);
        });
  }

  private Future<ResolveReply> ask(NodeView node, ResolveRequest request) {
    return sessions
        .apply(node.id())
        .map(session -> session.ask(request, timing.answer()))
        .orElseGet(() -> Future.failedFuture("its agent has disconnected"))
        .otherwise(ImageResolver::unanswered);
  }

  private Stream<NodeView> ready() {
    return view.nodes().stream()
        .filter(node -> node.ready() && sessions.apply(node.id()).isPresent());
  }

  private Future<Void> awaitAny(Duration patience) {
    if (ready().findAny().isPresent()) return Future.succeededFuture();
    if (patience.isNegative())
      return Future.failedFuture(
          NodeFilter.tally(
              view.nodes().stream()
                  .map(node -> node.ready() ? "its agent is not connected" : node.obstacle())
                  .toList()));
    return vertx
        .timer(LOOK_AGAIN.toMillis())
        .compose(fired -> awaitAny(patience.minus(LOOK_AGAIN)));
  }

  private static <T> Future<Map<String, T>> all(Map<String, Future<T>> futures) {
    return Future.all(List.copyOf(futures.values()))
        .map(
            done ->
                futures.entrySet().stream()
                    .collect(
                        toMap(
                            Map.Entry::getKey,
                            entry -> entry.getValue().result(),
                            (one, twin) -> one,
                            LinkedHashMap::new)));
  }

  private static ResolveReply unanswered(Throwable cause) {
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
