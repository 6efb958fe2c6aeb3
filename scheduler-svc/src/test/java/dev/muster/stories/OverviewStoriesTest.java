package dev.muster.stories;

import static dev.muster.api.v1.Cause.CAUSE_ROLLOUT_FAILED;
import static dev.muster.api.v1.Health.HEALTH_CHANGING;
import static dev.muster.api.v1.Health.HEALTH_DEGRADED;
import static dev.muster.api.v1.Health.HEALTH_FAILING;
import static dev.muster.api.v1.Health.HEALTH_HEALTHY;
import static dev.muster.api.v1.Health.HEALTH_IDLE;
import static dev.muster.api.v1.Health.HEALTH_STOPPED;
import static dev.muster.api.v1.LinkState.LINK_STATE_UNKNOWN;
import static dev.muster.api.v1.Remedy.REMEDY_ROLL_BACK;
import static dev.muster.api.v1.Remedy.REMEDY_START;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import com.google.common.collect.Lists;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.Health;
import dev.muster.api.v1.ListEventsRequest;
import dev.muster.api.v1.ListEventsResponse;
import dev.muster.api.v1.ListNodesRequest;
import dev.muster.api.v1.ListNodesResponse;
import dev.muster.api.v1.ListStacksRequest;
import dev.muster.api.v1.ListStacksResponse;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Overview;
import dev.muster.api.v1.PeerLink;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.StackSummary;
import dev.muster.api.v1.Task;
import dev.muster.model.access.CallerScope;
import dev.muster.model.command.CanaryPromotion;
import dev.muster.model.command.StopAndStart;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.query.EventQueries;
import dev.muster.model.query.NodeQueries;
import dev.muster.model.query.OverviewQueries;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.view.ServiceView;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a dashboard reads: health, the overview, and lists in pages. */
class OverviewStoriesTest {
  private static final String SHOP =
      """
      services:
        web: {image: 'app:%s', deploy: {replicas: 3}}
        migrate: {image: 'app:v1', command: exit 0, deploy: {mode: replicated-job}}
      """;

  private final ModelCluster cluster = new ModelCluster(1, 3);
  private final ClusterQueries queries = new ClusterQueries(cluster.view);

  OverviewStoriesTest() {
    done(cluster.await(cluster.deploy("shop", SHOP.formatted("v1"))));
    cluster.pass(Duration.ofSeconds(10));
  }

  @Test
  void aFinishedJobAndAStoppedServiceNeedNoAttention() {
    assertThat(queries.services("shop").getServicesList())
        .extracting(Service::getName, Service::getHealth)
        .containsExactly(tuple("shop_migrate", HEALTH_IDLE), tuple("shop_web", HEALTH_HEALTHY));
    assertThat(List.of(overview().getRunning(), overview().getWanted())).containsExactly(3, 3);

    List<ServiceView> web = List.of(cluster.view.service("shop_web").orElseThrow());
    ChangeResponse stop = cluster.commit(proposal -> StopAndStart.stop(proposal, web));
    assertThat(health("shop_web")).as("until it is seen stopped").isEqualTo(HEALTH_CHANGING);
    done(cluster.await(stop));

    assertThat(health("shop_web")).isEqualTo(HEALTH_STOPPED);
    assertThat(overview().getProblemsList()).isEmpty();
    assertThat(overview().getRolloutsList()).isEmpty();
  }

  @Test
  void aRolloutIsUnderWayUntilItFailsAndThenOffersItsWayOut() {
    ChangeResponse deploy = cluster.deploy("shop", SHOP.formatted("crash"));
    assertThat(overview().getRolloutsList())
        .singleElement()
        .satisfies(rollout -> assertThat(rollout.getActivity()).isNotEmpty());

    cluster.await(deploy);

    assertThat(health("shop_web")).isEqualTo(HEALTH_DEGRADED);
    assertThat(overview().getRolloutsList()).isEmpty();
    assertThat(overview().getProblemsList())
        .filteredOn(found -> found.getProblem().getCause() == CAUSE_ROLLOUT_FAILED)
        .flatExtracting(ServiceProblem::getRemediesList)
        .startsWith(REMEDY_ROLL_BACK);
  }

  @Test
  void aServiceNamesWhatGoesDownWithItAndAWaitForAStoppedOneIsAProblem() {
    String yaml =
        """
        services:
          vpn: {image: 'app:v1'}
          app: {image: 'app:v1', network_mode: 'service:vpn'}
          web: {image: 'app:v1', depends_on: {app: {condition: service_started, restart: true}}}
        """;
    done(cluster.await(cluster.deploy("home", yaml)));
    Service vpn = queries.inspect("home_vpn").getService();
    assertThat(vpn.getStopsWithList()).containsExactly("home_app");
    assertThat(vpn.getRestartsWithList()).containsExactly("home_app", "home_web");
    assertThat(vpn.getRollbackRevision()).isZero();

    List<ServiceView> app = List.of(cluster.view.service("home_app").orElseThrow());
    done(cluster.await(cluster.commit(proposal -> StopAndStart.stop(proposal, app))));
    cluster.change(changes -> changes.restart("home_web"));
    cluster.pass(Duration.ofSeconds(10));

    assertThat(overview().getProblemsList())
        .extracting(ServiceProblem::getService, ServiceProblem::getRemediesList)
        .containsExactly(tuple("home_web", List.of(REMEDY_START)));
  }

  @Test
  void aPromotionReplacesWhatStopsWithItsServiceAndNoOtherDependant() {
    String yaml =
        """
        services:
          vpn: {image: 'app:%s', deploy: {replicas: 2, labels: {muster.canary: '1'}}}
          app: {image: 'app:v1', network_mode: 'service:vpn', deploy: {replicas: 2}}
          web: {image: 'app:v1', depends_on: {vpn: {condition: service_started, restart: true}}}
        """;
    done(cluster.await(cluster.deploy("home", yaml.formatted("v1"))));
    cluster.await(cluster.deploy("home", yaml.formatted("v2")));
    cluster.pass(Duration.ofMinutes(1));
    var tasks = ListTasksRequest.newBuilder().setTarget("home").build();
    List<String> before = queries.tasks(tasks).getTasksList().stream().map(Task::getId).toList();
    assertThat(queries.inspect("home_vpn").getService().getStopsWithList())
        .containsExactly("home_app");

    List<ServiceView> vpn = List.of(cluster.view.service("home_vpn").orElseThrow());
    done(cluster.await(cluster.commit(proposal -> CanaryPromotion.decide(proposal, vpn))));
    cluster.pass(Duration.ofMinutes(1));

    assertThat(queries.tasks(tasks).getTasksList())
        .filteredOn(task -> !before.contains(task.getId()))
        .map(Task::getService)
        .containsOnly("home_vpn", "home_app");
  }

  @Test
  void aStackCanBeNamedThoughAServiceHasItsName() {
    cluster.await(cluster.deploy("shop_web", "services: {db: {image: 'app:v1'}}"));

    assertThat(queries.inspect("shop_web").hasService()).isTrue();
    assertThat(queries.inspect("stack:shop_web").getStack().getName()).isEqualTo("shop_web");
    assertThat(QueryTarget.liveServices(CallerScope.unlimited(cluster.view), "stack:shop_web"))
        .map(ServiceView::name)
        .containsExactly("shop_web_db");
    assertThatThrownBy(() -> queries.inspect("stack:shop_migrate"))
        .hasMessageContaining("there is no stack named 'shop_migrate'");
  }

  @Test
  void aRollbackLeavesTheRevisionsOfEndedTasksAsTheyWere() {
    done(cluster.await(cluster.deploy("shop", SHOP.formatted("v2"))));
    for (int revision = 1; revision <= 2; revision++) {
      cluster.pass(Duration.ofSeconds(1));
      var back = RollbackServiceRequest.newBuilder().setService("shop_web").setRevision(revision);
      done(cluster.await(cluster.change(changes -> changes.rollBack(back.build()))));
    }

    var all = ListTasksRequest.newBuilder().setTarget("shop_web").setAll(true).build();
    assertThat(queries.tasks(all).getTasksList())
        .filteredOn(task -> task.getSlot() == 1)
        .map(Task::getRevision)
        .endsWith(2L, 3L, 4L);
  }

  @Test
  void aFailedRunIsShownWithItsLastOutput() {
    String yaml =
        "services: {job: {image: 'app:v1', deploy: {labels: {muster.schedule: '* * * * *'}}}}";
    List<ModelTask> others = List.copyOf(cluster.containers());
    done(cluster.await(cluster.deploy("nightly", yaml)));
    cluster.pass(Duration.ofSeconds(65));

    cluster.containers().stream()
        .filter(task -> !others.contains(task))
        .forEach(task -> task.giveUp(cluster.now, "no such table"));
    cluster.pass(Duration.ofSeconds(2));

    assertThat(overview().getProblemsList())
        .map(found -> String.join("", found.getProblem().getLastLogsList()))
        .containsExactly("no such table");
  }

  @Test
  void theLeastHealthyStackComesFirst() {
    cluster.await(cluster.deploy("wiki", "services: {app: {image: 'app:missing'}}"));

    assertThat(overview().getStacksList())
        .extracting(StackSummary::getName, StackSummary::getHealth)
        .containsExactly(tuple("wiki", HEALTH_FAILING), tuple("shop", HEALTH_HEALTHY));
    assertThat(overview().getStacks(0).getReason()).startsWith("wiki_app: image not found");
    var second = ListStacksRequest.newBuilder().setOffset(1).setLimit(1).build();
    ListStacksResponse page = new OverviewQueries(queries).stacks(second);
    assertThat(page.getStacksList()).extracting(StackSummary::getName).containsExactly("shop");
    assertThat(page.getTotal()).isEqualTo(2);
  }

  @Test
  void tasksAreSearchedBeforeTheyArePaged() {
    var running = ListTasksRequest.newBuilder().setSearch("RUNNING  web").setOffset(2).setLimit(2);
    ListTasksResponse page = queries.tasks(running.build());
    assertThat(page.getTasksList()).extracting(Task::getSlot).containsExactly(3);
    assertThat(page.getTotal()).isEqualTo(3);

    assertThat(queries.tasks(ListTasksRequest.newBuilder().setNode("node2").build()).getTasksList())
        .extracting(Task::getNode)
        .containsOnly("node2");
    assertThat(queries.tasks(running.setOffset(-1).build()).getTasksList()).isEmpty();
  }

  @Test
  void aSilentNodeComesFirstAndItsLinksAreNotCalledSound() {
    cluster.cutOff(cluster.nodes.get(2));

    ListNodesResponse page =
        new NodeQueries(cluster.view).list(ListNodesRequest.newBuilder().setLimit(1).build());

    assertThat(page.getNodesList()).extracting(Node::getName).containsExactly("node3");
    assertThat(page.getNodes(0).getFaultsList()).containsExactly("its agent is silent");
    assertThat(List.of(page.getTotal(), page.getReady(), page.getFaulty()))
        .containsExactly(3, 2, 1);
    assertThat(queries.node("node1").getLinksList())
        .extracting(PeerLink::getNode, link -> link.getState() == LINK_STATE_UNKNOWN)
        .containsExactly(tuple("node3", true), tuple("node2", false));
  }

  @Test
  void eventsComeLatestFirst() {
    List<Event> all = cluster.ledger.events();
    var request = ListEventsRequest.newBuilder().setTarget("shop_web").setLimit(2).build();

    ListEventsResponse page = EventQueries.list(CallerScope.unlimited(cluster.view), all, request);

    List<Event> web = all.stream().filter(event -> event.getService().equals("shop_web")).toList();
    assertThat(page.getEventsList()).isEqualTo(Lists.reverse(web).subList(0, 2));
    assertThat(page.getTotal()).isEqualTo(web.size());
  }

  private Overview overview() {
    return new OverviewQueries(queries).overview(cluster.now).build();
  }

  private Health health(String service) {
    return queries.inspect(service).getService().getHealth();
  }
}
