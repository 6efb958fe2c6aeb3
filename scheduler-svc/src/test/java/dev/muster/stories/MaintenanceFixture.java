package dev.muster.stories;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.EndMaintenanceRequest;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.StartMaintenanceRequest;
import dev.muster.model.command.MaintenanceChanges;
import dev.muster.model.command.NodeContactChanges;
import dev.muster.model.query.ClusterQueries;
import dev.muster.store.v1.NodeFacts;
import java.util.List;

/** A cluster whose first node goes into maintenance. */
abstract class MaintenanceFixture {
  static final String DB = "shop_db";
  static final String WORKER = "shop_worker";
  static final String WEB = "shop_web";
  static final String LOGS = "shop_logs";
  static final String SHOP =
      """
      services:
        db: {image: 'app:%s', volumes: ['data:/data']}
        worker:
          image: app:v1
          depends_on: {db: {condition: service_healthy}}
          deploy: {placement: {constraints: [node.hostname==node1]}}
        web: {image: 'app:v1', depends_on: [db], deploy: {replicas: 3}}
        logs: {image: 'app:v1', deploy: {mode: global}}
      volumes: {data: {}}
      """;

  ModelCluster cluster = new ModelCluster(1, 3);
  ModelNode node = cluster.nodes.get(0);

  void requireOrder() {
    ModelInvariants.always(cluster);
    if (onNode(DB).stream().noneMatch(task -> task.status.getState() == TASK_STATE_RUNNING)) {
      assertThat(onNode(WORKER)).isEmpty();
      assertThat(onNode(WEB)).isEmpty();
    }
  }

  void deployShop() {
    node.volumes.add("shop_data");
    deploy(SHOP.formatted("v1"));
    assertThat(cluster.places(DB)).containsExactly("node1");
  }

  void deploy(String yaml) {
    done(cluster.await(cluster.deploy("shop", yaml)));
  }

  StartMaintenanceRequest.Builder request() {
    return StartMaintenanceRequest.newBuilder().setNode(node.id);
  }

  ChangeResponse start() {
    return start(request());
  }

  ChangeResponse start(StartMaintenanceRequest.Builder request) {
    return cluster.commit(proposal -> MaintenanceChanges.start(proposal, request.build()));
  }

  ChangeResponse end() {
    var request = EndMaintenanceRequest.newBuilder().setNode(node.id).build();
    return cluster.commit(proposal -> MaintenanceChanges.end(proposal, request));
  }

  void boot(String id) {
    cluster.reconnect(node);
    NodeFacts facts = cluster.view.node(node.id).orElseThrow().facts();
    cluster.edit(
        proposal ->
            NodeContactChanges.facts(proposal, node.id, facts.toBuilder().setBootId(id).build()));
  }

  List<ModelTask> onNode(String service) {
    return node.containers().stream()
        .filter(task -> task.template.getService().equals(service))
        .toList();
  }

  List<String> nodeEvents() {
    return cluster.ledger.log.stream()
        .flatMap(batch -> batch.getEventsList().stream())
        .filter(event -> event.getKind() == EVENT_KIND_NODE && event.getNode().equals(node.id))
        .map(Event::getAction)
        .toList();
  }

  List<Cause> causes(String target) {
    return new ClusterQueries(cluster.view)
        .problems(target, cluster.now).getProblemsList().stream()
            .map(found -> found.getProblem().getCause())
            .toList();
  }

  Service shown(String service) {
    return new ClusterQueries(cluster.view).inspect(service).getService();
  }
}
