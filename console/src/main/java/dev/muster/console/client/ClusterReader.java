package dev.muster.console.client;

import static com.google.common.util.concurrent.Uninterruptibles.getUninterruptibly;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.Message;
import dev.muster.api.v1.DiffDeploysRequest;
import dev.muster.api.v1.DiffDeploysResponse;
import dev.muster.api.v1.GetStatsRequest;
import dev.muster.api.v1.InspectRequest;
import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.ListDeploysRequest;
import dev.muster.api.v1.ListDeploysResponse;
import dev.muster.api.v1.ListEventsRequest;
import dev.muster.api.v1.ListEventsResponse;
import dev.muster.api.v1.ListNodesRequest;
import dev.muster.api.v1.ListNodesResponse;
import dev.muster.api.v1.ListProblemsRequest;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.ListStacksRequest;
import dev.muster.api.v1.ListStacksResponse;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.ListVolumesRequest;
import dev.muster.api.v1.ListVolumesResponse;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.Stats;
import dev.muster.rest.ApiRoute;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

/**
 * The reads for one page. Each starts at once and is awaited by its supplier, so a page that needs
 * several costs one round trip. It notes whether any answer was stale.
 */
public final class ClusterReader {
  private static final Duration MEASURE_INTERVAL = Duration.ofSeconds(4);
  private static final Duration REACH_CHECK_INTERVAL = Duration.ofMillis(500);
  private static final Duration SIZES_INTERVAL = Duration.ofMinutes(1);

  private final ClusterClient client;
  private final Executor threads;
  private final NodeQueryCache nodeQueries;
  private final Supplier<String> unreachable;
  private volatile String stale = "";

  public ClusterReader(
      ClusterClient client,
      Executor threads,
      NodeQueryCache nodeQueries,
      Supplier<String> unreachable) {
    this.unreachable = unreachable;
    this.nodeQueries = nodeQueries;
    this.client = client;
    this.threads = threads;
  }

  /** Why an answer so far may be out of date. Empty if all were current. */
  public String stale() {
    return stale;
  }

  public <A extends Message> Supplier<A> start(ApiRoute route, Message.Builder request, A type) {
    Message built = request.build();
    CompletableFuture<A> answer =
        CompletableFuture.supplyAsync(() -> noteStale(client.call(route, built, type)), threads);
    return () -> await(answer);
  }

  /** Gives up once the cluster is known to be out of reach, long before the call's own deadline. */
  private <A> A await(CompletableFuture<A> answer) {
    while (true) {
      try {
        return requireNonNull(getUninterruptibly(answer, REACH_CHECK_INTERVAL));
      } catch (TimeoutException slow) {
        String why = unreachable.get();
        if (!why.isEmpty()) throw new CallException(CallException.Kind.UNREACHABLE, why);
      } catch (ExecutionException e) {
        if (e.getCause() instanceof CallException failure) throw failure;
        throw new CompletionException(e.getCause());
      }
    }
  }

  public Supplier<InspectResponse> inspect(String target) {
    var request = InspectRequest.newBuilder().setTarget(target);
    return start(ApiRoute.INSPECT, request, InspectResponse.getDefaultInstance());
  }

  public Supplier<Service> service(String name) {
    Supplier<InspectResponse> found = inspect(name);
    return () -> {
      if (found.get().hasService()) return found.get().getService();
      throw new CallException(
          CallException.Kind.NOT_FOUND, "there is no service named '" + name + "'");
    };
  }

  public Supplier<ListServicesResponse> services(ListServicesRequest.Builder request) {
    return start(ApiRoute.LIST_SERVICES, request, ListServicesResponse.getDefaultInstance());
  }

  public Supplier<ListTasksResponse> tasks(ListTasksRequest.Builder request) {
    return start(ApiRoute.LIST_TASKS, request, ListTasksResponse.getDefaultInstance());
  }

  public Supplier<ListNodesResponse> nodes(ListNodesRequest.Builder request) {
    return start(ApiRoute.LIST_NODES, request, ListNodesResponse.getDefaultInstance());
  }

  public Supplier<ListEventsResponse> events(ListEventsRequest.Builder request) {
    return start(ApiRoute.LIST_EVENTS, request, ListEventsResponse.getDefaultInstance());
  }

  public Supplier<ListProblemsResponse> problems(String target) {
    var request = ListProblemsRequest.newBuilder().setTarget(target);
    return start(ApiRoute.LIST_PROBLEMS, request, ListProblemsResponse.getDefaultInstance());
  }

  public Supplier<ListStacksResponse> stacks(ListStacksRequest.Builder request) {
    return start(ApiRoute.LIST_STACKS, request, ListStacksResponse.getDefaultInstance());
  }

  public Supplier<ListDeploysResponse> deploys(String stack) {
    var request = ListDeploysRequest.newBuilder().setStack(stack);
    return start(ApiRoute.LIST_DEPLOYS, request, ListDeploysResponse.getDefaultInstance());
  }

  public Supplier<DiffDeploysResponse> diff(String stack, long from, long to) {
    var request = DiffDeploysRequest.newBuilder().setStack(stack).setFrom(from).setTo(to);
    return start(ApiRoute.DIFF_DEPLOYS, request, DiffDeploysResponse.getDefaultInstance());
  }

  /** What tasks use, as the nodes last said. It does not wait for them. */
  public NodeQueryResult<Stats> usage(GetStatsRequest.Builder request) {
    return nodeQueries.get(
        ApiRoute.GET_STATS, request.build(), Stats.getDefaultInstance(), MEASURE_INTERVAL);
  }

  /** The volumes, as the nodes last said. Sizes take a walk through all their folders. */
  public NodeQueryResult<ListVolumesResponse> volumes(boolean sizes) {
    return nodeQueries.get(
        ApiRoute.LIST_VOLUMES,
        ListVolumesRequest.newBuilder().setNoSizes(!sizes).build(),
        ListVolumesResponse.getDefaultInstance(),
        sizes ? SIZES_INTERVAL : MEASURE_INTERVAL);
  }

  private <A extends Message> A noteStale(A answer) {
    var field = answer.getDescriptorForType().findFieldByName("stale");
    if (field != null && answer.getField(field) instanceof String why && !why.isEmpty())
      stale = why;
    return answer;
  }
}
