package dev.muster.model.query;

import static dev.muster.api.v1.Health.HEALTH_CHANGING;
import static dev.muster.api.v1.Health.HEALTH_DEGRADED;
import static dev.muster.api.v1.Health.HEALTH_FAILING;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.muster.api.v1.Health;
import dev.muster.api.v1.ListStacksRequest;
import dev.muster.api.v1.ListStacksResponse;
import dev.muster.api.v1.Overview;
import dev.muster.api.v1.ServiceActivity;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.StackSummary;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ListPage;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Sums up the services that a caller may see. It works out each one's status only once. */
public final class OverviewQueries {
  private static final int MAX_PROBLEMS = 100;
  private static final int MAX_ROLLOUTS = 12;
  private static final int MAX_STACKS = 12;

  private record Rated(ServiceView service, ServiceStatus status, Health health) {
    /** A replica that has completed is not missing. */
    int wanted() {
      return status.replicas().wanted() - status.replicas().completed();
    }

    int running() {
      return status.replicas().running();
    }
  }

  private final ClusterQueries queries;

  public OverviewQueries(ClusterQueries queries) {
    this.queries = queries;
  }

  public Overview.Builder overview(Instant now) {
    List<Rated> services = rate(queries.caller().services());
    List<ServiceProblem> problems =
        services.stream()
            .flatMap(OverviewQueries::problems)
            .sorted(ServiceProblems.CURRENT_AND_LATEST_FIRST)
            .toList();
    List<Rated> changing =
        services.stream().filter(rated -> rated.health() == HEALTH_CHANGING).toList();
    List<List<Rated>> stacks = byStack(services);
    return Overview.newBuilder()
        .addAllProblems(problems.subList(0, Math.min(problems.size(), MAX_PROBLEMS)))
        .setProblemCount(problems.size())
        .addAllRollouts(
            changing.stream().limit(MAX_ROLLOUTS).map(rated -> activity(rated, now)).toList())
        .setRolloutCount(changing.size())
        .addAllStacks(stacks.stream().limit(MAX_STACKS).map(OverviewQueries::summary).toList())
        .setStackCount(stacks.size())
        .setServiceCount(services.size())
        .setWanted(services.stream().mapToInt(Rated::wanted).sum())
        .setRunning(services.stream().mapToInt(Rated::running).sum());
  }

  public ListStacksResponse stacks(ListStacksRequest request) {
    var page = new ListPage(request.getSearch(), request.getOffset(), request.getLimit());
    List<List<Rated>> stacks =
        byStack(rate(page.search(queries.caller().services(), ServiceView::stack)));
    return ListStacksResponse.newBuilder()
        .addAllStacks(page.cut(stacks).map(OverviewQueries::summary).toList())
        .setTotal(stacks.size())
        .build();
  }

  private List<Rated> rate(List<ServiceView> services) {
    List<Rated> rated = new ArrayList<>();
    for (ServiceView service : services) {
      var status = ServiceStatus.of(queries.caller().view(), service);
      rated.add(new Rated(service, status, status.health()));
    }
    return rated;
  }

  private static Stream<ServiceProblem> problems(Rated rated) {
    if (rated.health() != HEALTH_FAILING && rated.health() != HEALTH_DEGRADED)
      return Stream.empty();
    return rated.status().problems().stream()
        .filter(found -> found.getCurrent() || found.getRecurring());
  }

  private ServiceActivity activity(Rated rated, Instant now) {
    return ServiceActivity.newBuilder()
        .setService(queries.toSummary(rated.service(), rated.status()))
        .setActivity(rated.status().condition(now).message())
        .build();
  }

  /**
   * Each stack's services. The least healthy stack comes first, as does its least healthy service.
   */
  private static List<List<Rated>> byStack(List<Rated> services) {
    Map<String, List<Rated>> stacks =
        services.stream()
            .filter(rated -> !rated.service().stack().isEmpty())
            .sorted(
                comparing((Rated rated) -> rated.health().getNumber())
                    .thenComparing(rated -> rated.service().stack()))
            .collect(groupingBy(rated -> rated.service().stack(), LinkedHashMap::new, toList()));
    return List.copyOf(stacks.values());
  }

  private static StackSummary summary(List<Rated> services) {
    Rated worst = services.get(0);
    String reason = worst.status().summary();
    return StackSummary.newBuilder()
        .setName(worst.service().stack())
        .setHealth(worst.health())
        .addAllServices(services.stream().map(Rated::health).toList())
        .setWanted(services.stream().mapToInt(Rated::wanted).sum())
        .setRunning(services.stream().mapToInt(Rated::running).sum())
        .setReason(reason.isEmpty() ? "" : worst.service().name() + ": " + reason)
        .build();
  }
}
