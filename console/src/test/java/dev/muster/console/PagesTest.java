package dev.muster.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Splitter;
import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.ListNodesResponse;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Overview;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.Task;
import dev.muster.console.actions.Action;
import dev.muster.console.client.CallException;
import dev.muster.rest.ApiRoute;
import dev.muster.trust.CertificateRole;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What the pages show, and to whom. */
class PagesTest {
  private static final String MARKUP = "\"'><script>x</script>";

  @AutoClose private final RunningConsole running = new RunningConsole();
  private final FakeCluster cluster = running.cluster;

  PagesTest() throws IOException {}

  static Stream<String> pages() {
    String pages =
        "/ /stacks /stacks/x /stacks/x/diff?from=1 /services /services/x /logs/x /tasks /nodes /nodes/x /events /volumes /networks /secrets /configs /credentials";
    return Splitter.on(' ').splitToStream(pages);
  }

  static Stream<String> pagesAndDialogs() {
    Stream<String> dialogs =
        Stream.of(Action.values()).map(action -> "/?on=x&to=1&do=" + action.word());
    return Stream.of(pages(), Stream.of("/deploy?service=x", "/shell/x"), dialogs)
        .flatMap(some -> some);
  }

  @ParameterizedTest
  @MethodSource("pagesAndDialogs")
  void everyTextFromTheClusterIsShownAsTextAndLookingChangesNothing(String url) throws Exception {
    fillEveryAnswerWithMarkup();

    await().until(() -> !running.page(url).body().contains("Asking the nodes"));

    RunningConsole.Answer page = running.page(url);

    assertThat(page.status()).as(page.body()).isEqualTo(200);
    assertThat(page.body())
        .contains("&lt;script")
        .doesNotContain("<script", "This is not possible");
    assertThat(cluster.changes).isEmpty();
  }

  @ParameterizedTest
  @MethodSource("pages")
  void readOnlyIsOfferedNoChange(String url) throws Exception {
    fillEveryAnswerWithMarkup();
    cluster.role = CertificateRole.READ_ONLY;

    RunningConsole.Answer page = running.page(url);

    assertThat(page.status()).isEqualTo(200);
    assertThat(page.body()).doesNotContain("do=", "name=\"do\"", "href=\"/deploy", "href=\"/shell");
  }

  @Test
  void aDeployerIsOfferedServicesAndNotNodesOrCredentials() throws Exception {
    fillEveryAnswerWithMarkup();
    cluster.role = CertificateRole.DEPLOYER;

    assertThat(running.page("/services/x").body())
        .contains("do=stop")
        .doesNotContain("/credentials");
    assertThat(running.page("/nodes/x").body())
        .contains("Capacity")
        .doesNotContain("do=", "name=\"do\"");
    assertThat(running.page("/nodes/x?do=drain&on=x").body()).contains("needs the role admin");
  }

  @Test
  void aStaleAnswerAndAnUnreachableClusterAreMarked() {
    assertThat(running.page("/nodes").body()).doesNotContainPattern("data-trouble=\"[^\"]");

    cluster.answer(ApiRoute.LIST_NODES, ListNodesResponse.newBuilder().setStale("no quorum"));
    assertThat(running.page("/").body()).contains("data-trouble=\"no quorum\"");
    assertThat(running.page("/nodes").body()).contains("The managers have no quorum");

    cluster.fail(ApiRoute.LIST_NODES, CallException.Kind.UNREACHABLE, "no gateway answers");
    assertThat(running.page("/").status()).isEqualTo(503);
    assertThat(running.page("/").body()).contains("data-trouble=\"no gateway answers\"");
  }

  @Test
  void aNodesFaultIsAProblemEvenIfNoServiceHasOne() {
    var silent = Node.newBuilder().setName("web2").addFaults("its agent is silent");
    cluster.answer(
        ApiRoute.LIST_NODES, ListNodesResponse.newBuilder().addNodes(silent).setFaulty(1));

    assertThat(running.page("/").body())
        .contains("1 problem needs attention", "its agent is silent");
  }

  @Test
  void oneNodesFaultIsOneProblemHoweverManyServicesItHits() {
    var silent = Node.newBuilder().setName("web2").addFaults("its agent is silent");
    cluster.answer(
        ApiRoute.LIST_NODES, ListNodesResponse.newBuilder().addNodes(silent).setFaulty(1));
    var overview = Overview.newBuilder().setProblemCount(2);
    for (String service : List.of("db", "web"))
      overview.addProblems(problem(service, Cause.CAUSE_NODE_DOWN, "web2: not heard"));
    cluster.answer(ApiRoute.GET_OVERVIEW, overview);

    assertThat(running.page("/").body())
        .contains("1 problem needs attention", "1 with a fault", "/services/db", "/services/web")
        .containsOnlyOnce("web2: not heard");
  }

  @Test
  void aWaitForANodesMaintenanceOffersItsEnd() {
    var waits =
        problem("db", Cause.CAUSE_MAINTENANCE, "it waits for web2 (1 node: in maintenance)");
    cluster.answer(ApiRoute.GET_OVERVIEW, Overview.newBuilder().addProblems(waits));

    assertThat(running.page("/").body()).contains("do=end-maintenance&amp;on=web2");
  }

  @Test
  void aSilentClusterHoldsNoPageUpAndIsWatchedAnew() {
    var never = new CompletableFuture<Message>();
    cluster.answers.put(ApiRoute.LIST_NODES, request -> never.join());
    cluster.silentWatches = Integer.MAX_VALUE;
    try {
      assertThat(running.page("/nodes").body()).contains("has stopped answering");
      await().until(() -> cluster.watches.get() > 1);
    } finally {
      never.cancel(false);
    }
  }

  @Test
  void aLostQuorumIsCalledThat() {
    cluster.fail(ApiRoute.LIST_NODES, CallException.Kind.UNREACHABLE, "this manager has no quorum");

    assertThat(running.page("/nodes").body()).contains("<h1>The managers have no quorum");
  }

  private static ServiceProblem.Builder problem(String service, Cause cause, String message) {
    var found = ServiceProblem.newBuilder().setService(service).setCurrent(true);
    found.getProblemBuilder().setCause(cause).setMessage(message);
    return found;
  }

  @Test
  void aStacksButtonsCannotGoToAServiceOfItsName() {
    assertThat(running.page("/stacks/web").body())
        .contains("do=stop&amp;on=stack:web", "/logs/stack:web");
    assertThat(running.page("/stacks/web?do=stop&on=stack:web").body())
        .contains("Stop the stack web?");
  }

  @Test
  void aListAsksTheClusterForOnePageOfItsSearch() {
    cluster.answers.put(
        ApiRoute.LIST_TASKS,
        request -> {
          assertThat(request)
              .isEqualTo(
                  ListTasksRequest.newBuilder()
                      .setSearch("web")
                      .setOffset(50)
                      .setLimit(50)
                      .build());
          return ListTasksResponse.newBuilder()
              .addAllTasks(Collections.nCopies(50, Task.getDefaultInstance()))
              .setTotal(50_000)
              .build();
        });

    assertThat(running.page("/tasks?page=2&q=web").body())
        .contains(
            "51–100 of 50,000 tasks", "href=\"/tasks?q=web\"", "href=\"/tasks?page=3&amp;q=web\"");
    assertThat(running.page("/tasks?page=-1").body()).contains("is not a whole number");
    assertThat(running.page("/tasks/a/b").status()).isEqualTo(404);
  }

  private void fillEveryAnswerWithMarkup() throws ReflectiveOperationException {
    for (ApiRoute route : ApiRoute.values()) {
      Class<?> type = Class.forName(route.rpc().getOutputType().getFullName());
      cluster.answer(route, fill((Message.Builder) type.getMethod("newBuilder").invoke(null)));
    }
    cluster.answer(
        ApiRoute.INSPECT,
        InspectResponse.newBuilder()
            .setService(
                ((Service.Builder) fill(Service.newBuilder()))
                    .setStopped(false)
                    .setRemoving(false)));
  }

  /** Sets every field, so that every part of a template is shown. */
  private static Message.Builder fill(Message.Builder message) {
    for (FieldDescriptor field : message.getDescriptorForType().getFields()) {
      Object value =
          switch (field.getJavaType()) {
            case STRING -> MARKUP;
            case INT -> Integer.valueOf(2);
            case LONG -> Long.valueOf(2);
            case DOUBLE -> Double.valueOf(2);
            case FLOAT -> Float.valueOf(2);
            case BOOLEAN -> true;
            case BYTE_STRING -> ByteString.EMPTY;
            case ENUM -> field.getEnumType().getValues().get(1);
            case MESSAGE -> fill(message.newBuilderForField(field)).build();
          };
      if (field.isRepeated()) message.addRepeatedField(field, value);
      else if (!field.getName().equals("stale")) message.setField(field, value);
    }
    return message;
  }
}
