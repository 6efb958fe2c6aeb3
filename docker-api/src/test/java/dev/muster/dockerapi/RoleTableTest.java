package dev.muster.dockerapi;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import dev.muster.dockerapi.LoopbackGateway.Answer;
import dev.muster.dockerapi.LoopbackGateway.Caller;
import dev.muster.model.view.RecordKind;
import dev.muster.rest.ApiRoute;
import dev.muster.store.v1.TaskRecord;
import dev.muster.trust.CertificateRole;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Every call of REST, gRPC and Docker's API, made by every role on a real gateway. The deployer has
 * the stack "shop", and must learn and change nothing of the stack "blog".
 */
class RoleTableTest {
  /**
   * A call, who may make it besides an admin (r: read-only, d: deployer), and its request. "$" is a
   * stack's name. "?" is nothing for the other stack, and for the caller's own makes the name one
   * that does not exist, where a change would spoil the later rows or wait for a node.
   */
  private static final String TABLE =
      """
      GET_CLUSTER         rd  {}
      CREATE_BACKUP       -   {}
      SET_BACKUP_SCHEDULE -   {}
      GET_BACKUP_SCHEDULE r   {}
      GET_OVERVIEW        rd  {}
      WATCH_CLUSTER       rd  {"timeout":"0.001s"}
      LIST_STACKS         rd  {}
      LIST_NODES          rd  {}
      LIST_EVENTS         rd  {}
      REMOVE_BACKUP_SCHEDULE -  {}
      GET_NETWORK_SETTINGS r  {}
      UPDATE_NETWORK_SETTINGS - {}
      GET_AUTHORITY       r   {}
      ROTATE_AUTHORITY    -   {"force":true}
      GET_OWN_CREDENTIAL  rd  {}
      ADMIT_NODE          -   {"node":"none"}
      START_MAINTENANCE   -   {"node":"none"}
      END_MAINTENANCE     -   {"node":"none"}
      DEPLOY              d   {"stack":"$","yaml":"services: {new: {image: new}}","resolveImage":3}
      PLAN_DEPLOY         d   {"stack":"$","yaml":"services: {web: {image: new}}","resolveImage":3}
      ABANDON_SLOT        -   {"service":"$_web"}
      SCALE_SERVICE       d   {"service":"$_web","replicas":2}
      RESTART_SERVICE     d   {"service":"$_web"}
      ROLLBACK_SERVICE    d   {"service":"$_web"}
      PLAN_ROLLBACK       d   {"stack":"$","deploy":1}
      ROLLBACK_STACK      d   {"stack":"$"}
      ROLLBACK_STACK      d   {"stack":"$","deploy":2}
      PROMOTE             d   {"target":"$"}
      PROMOTE             d   {"target":"stack:$"}
      INSPECT             rd  {"target":"stack:$"}
      LIST_PROBLEMS       rd  {"target":"stack:$"}
      PROMOTE             d   {"target":"$_web"}
      STOP                d   {"target":"$_web"}
      START               d   {"target":"$"}
      LIST_DEPLOYS        rd  {"stack":"$"}
      DIFF_DEPLOYS        rd  {"stack":"$","from":1,"to":2}
      REMOVE_SERVICE      d   {"service":"$_web?"}
      REMOVE_STACK        d   {"stack":"$?"}
      WAIT                rd  {"goals":[{"service":"$_web"}],"timeout":"0.001s"}
      WAIT_FOR_STACK      rd  {"stack":"$","timeout":"0.001s"}
      LIST_SERVICES       rd  {}
      LIST_SERVICES       rd  {"stack":"$"}
      LIST_TASKS          rd  {}
      LIST_TASKS          rd  {"target":"$task"}
      INSPECT             rd  {"target":"$"}
      INSPECT             rd  {"target":"$_web"}
      INSPECT             rd  {"target":"$_typo"}
      LIST_PROBLEMS       rd  {}
      LIST_PROBLEMS       rd  {"target":"$"}
      GET_STATS           rd  {"tasks":true,"history":true}
      GET_STATS           rd  {"target":"$_web"}
      STREAM_LOGS         rd  {"target":"$_web"}
      STREAM_EVENTS       rd  {}
      EXEC                d   {"start":{"target":"$task","command":["id"]}}
      COPY_FILES          d   {"start":{"target":"$task","copy":{"path":"/etc"}}}
      RUN_COMMAND         d   {"start":{"target":"$_web","environment":{"A":"{{.Task.None}}"}}}
      LIST_RUNS           rd  {}
      LIST_RUNS           rd  {"target":"$_web"}
      LIST_SCHEDULES      rd  {}
      LIST_SCHEDULES      rd  {"target":"$"}
      START_RUN           d   {"service":"$_web"}
      PAUSE_SCHEDULE      d   {"service":"$_web"}
      RESUME_SCHEDULE     d   {"service":"$_web"}
      SEND_IMAGE          d   {"image":{"stack":"$","platform":"linux/amd64","settings":"{}"}}
      CREATE_JOIN_TOKEN   -   {}
      GET_NODE            rd  {"node":"none"}
      UPDATE_NODE         -   {"node":"none"}
      REMOVE_NODE         -   {"node":"none"}
      GET_SWARM_ENGINE    -   {"node":"none"}
      UPDATE_HANDOVERS    -   {}
      REBALANCE           -   {}
      CREATE_NETWORK      -   {"name":"$_default"}
      LIST_NETWORKS       rd  {}
      REMOVE_NETWORK      -   {"name":"$_default"}
      LIST_VOLUMES        r   {}
      REMOVE_VOLUME       -   {"name":"$_data"}
      EXPORT_VOLUME       -   {"name":"$_data"}
      IMPORT_VOLUME       -   {"start":{"name":"$_data","node":"none"}}
      MOVE_VOLUMES        -   {"service":"$_web","slot":1,"node":"none"}
      CANCEL_VOLUME_MOVE  -   {"service":"$_web","slot":1}
      SET_SECRET          -   {"name":"$_key"}
      LIST_SECRETS        rd  {}
      REMOVE_SECRET       -   {"name":"$_key?"}
      SET_CONFIG          -   {"name":"$_key"}
      LIST_CONFIGS        rd  {}
      REMOVE_CONFIG       -   {"name":"$_key?"}
      CREATE_CREDENTIAL   -   {"name":"none"}
      LIST_CREDENTIALS    r   {}
      UPDATE_CREDENTIAL   -   {"name":"none"}
      REVOKE_CREDENTIAL   -   {"name":"none"}
      ADD_WEBHOOK         -   {"name":"none"}
      LIST_WEBHOOKS       -   {}
      TEST_WEBHOOK        -   {"name":"none"}
      REMOVE_WEBHOOK      -   {"name":"none"}
      SET_REGISTRY        -   {"registry":"none.example"}
      LIST_REGISTRIES     r   {}
      REMOVE_REGISTRY     -   {"registry":"none.example"}

      SystemPing          rd  GET /_ping
      SystemPingHead      rd  HEAD /_ping
      SystemVersion       rd  GET /version
      SystemInfo          rd  GET /info
      SystemEvents        rd  GET /events?since=1&until=0s
      SwarmInspect        rd  GET /swarm
      SwarmUnlockkey      rd  GET /swarm/unlockkey
      SwarmChange         -   POST /swarm/update {}
      ServiceList         rd  GET /services
      ServiceCreate       d   POST /services/create {"Name":"$_x","Labels":{NAMESPACE}}
      ServiceCreate       -   POST /services/create?handover=x {"Name":"$_x","Labels":{NAMESPACE}}
      ServiceInspect      rd  GET /services/$_web
      ServiceUpdate       d   POST /services/$_web/update?version=1 {}
      ServiceDelete       d   DELETE /services/$_web?
      ServiceLogs         rd  GET /services/$_web/logs?stdout=1
      DistributionInspect d   GET /distribution/NO-IMAGE/json
      TaskList            rd  GET /tasks
      TaskList            rd  GET /tasks?filters=%7B%22service%22:%5B%22$_web%22%5D%7D
      TaskInspect         rd  GET /tasks/$task
      TaskLogs            rd  GET /tasks/$task/logs?stdout=1
      NodeList            rd  GET /nodes
      NodeInspect         rd  GET /nodes/none
      NodeUpdate          -   POST /nodes/none/update?version=1 {}
      NodeDelete          -   DELETE /nodes/none
      NetworkList         rd  GET /networks
      NetworkCreate       d   POST /networks/create {"Name":"$_x","Driver":"overlay","Labels":{NAMESPACE}}
      NetworkPrune        -   POST /networks/prune?filters=none {}
      NetworkInspect      rd  GET /networks/$_default?verbose=1
      NetworkDelete       d   DELETE /networks/$_default
      NetworkConnect      -   POST /networks/none/connect {}
      NetworkDisconnect   -   POST /networks/none/disconnect {}
      ContainerCreate     -   POST /containers/create {}
      SecretList          rd  GET /secrets
      SecretCreate        d   POST /secrets/create {"Name":"$_x","Data":"eA==","Labels":{NAMESPACE}}
      SecretInspect       rd  GET /secrets/$_key
      SecretUpdate        d   POST /secrets/$_key/update?version=1 {}
      SecretDelete        d   DELETE /secrets/$_key?
      ConfigList          rd  GET /configs
      ConfigCreate        d   POST /configs/create {"Name":"$_x","Data":"eA==","Labels":{NAMESPACE}}
      ConfigInspect       rd  GET /configs/$_key
      ConfigUpdate        d   POST /configs/$_key/update?version=1 {}
      ConfigDelete        d   DELETE /configs/$_key?
      """;

  private static final String PASSWORD = "hunter2";
  private static final String STACK_FILE =
      """
      services:
        web:
          image: web
          environment: {DB: "%s-%d"}
          logging: {options: {max-size: 1m}}
      """;

  // Each as HTTP's status and as gRPC's.
  private static final Set<Integer> UNAUTHENTICATED = Set.of(401, 16);
  private static final Set<Integer> DENIED = Set.of(403, 7);
  private static final Set<Integer> DENIED_OR_NOT_FOUND = Set.of(403, 7, 404, 5);
  private static final Set<Integer> NOT_SERVED = Set.of(401, 16, 403, 7, 13);

  private record Row(String call, String roles, String request) {
    String requestFor(String stack) {
      return request
          .replace("NAMESPACE", "\"com.docker.stack.namespace\":\"$\"")
          .replaceFirst("\\?(?=\"|$)", stack.equals("shop") ? "2" : "")
          .replace("$", stack);
    }

    boolean isDockers() {
      return !request.startsWith("{");
    }

    @Override
    public String toString() {
      return call + " " + request;
    }
  }

  private static LoopbackGateway gateway;
  private static Caller readOnly;
  private static Caller deployer;
  private static Caller anonymous;
  private static List<Caller> machines;

  @BeforeAll
  static void start(@TempDir Path home) throws IOException {
    gateway = new LoopbackGateway(home);
    readOnly = gateway.user("viewer", CertificateRole.READ_ONLY, List.of());
    deployer = gateway.user("ci", CertificateRole.DEPLOYER, List.of("shop", "shop2"));
    anonymous = gateway.anonymous();
    machines =
        List.of(
            gateway.holder(CertificateRole.NODE, "two"),
            gateway.holder(CertificateRole.MANAGER, "two"));
    List.of("shop", "blog").forEach(RoleTableTest::seed);
    // A refusal of the other stack, which `muster why` remembers.
    gateway.admin.send("POST /v1/services/blog_web/abandon", "{}");
  }

  private static void seed(String stack) {
    for (int revision = 1; revision <= 2; revision++)
      assertThat(gateway.admin.deploy(stack, STACK_FILE.formatted(PASSWORD, revision)).status())
          .isEqualTo(200);
    var labels = JsonObject.of("com.docker.stack.namespace", stack);
    String file = JsonObject.of("Name", stack + "_key", "Data", "eA==", "Labels", labels).encode();
    gateway.admin.ok("POST /secrets/create", file);
    gateway.admin.ok("POST /configs/create", file);
    var task = TaskRecord.newBuilder().setId(stack + "task").setService(stack + "_web");
    task.setSlot(1).setTemplate(2).setDesired(DESIRED_STATE_RUN);
    gateway.commit(proposal -> proposal.put(RecordKind.TASK, task.build()));
  }

  @AfterAll
  static void stop() {
    gateway.close();
  }

  static Stream<Row> rows() {
    return TABLE
        .lines()
        .filter(line -> !line.isBlank())
        .map(line -> line.split(" +", 3))
        .map(cells -> new Row(cells[0], cells[1], cells[2]));
  }

  @Test
  void theTableHasEveryCall() {
    assertThat(rows().map(Row::call).distinct())
        .containsExactlyInAnyOrderElementsOf(
            Stream.concat(
                    Stream.of(ApiRoute.values()).map(ApiRoute::name),
                    gateway.routes.all().stream().map(DockerRouteTable.Route::name))
                .toList());
  }

  @ParameterizedTest
  @MethodSource("rows")
  void aCallServesOnlyItsRolesAndADeployerOnlyItsStacks(Row row) {
    if (row.isDockers()) {
      check(row, RoleTableTest::docker);
      return;
    }
    ApiRoute route = ApiRoute.valueOf(row.call());
    check(row, (caller, json) -> caller.grpc(route, message(route, json)));
    if (!route.path().isEmpty())
      check(row, (caller, json) -> caller.rest(route, message(route, json)));
  }

  private static void check(Row row, BiFunction<Caller, String, Answer> send) {
    String own = row.requestFor("shop");
    assertStatus("nobody", send.apply(anonymous, own), UNAUTHENTICATED);
    for (Caller machine : machines) assertStatus("a machine", send.apply(machine, own), DENIED);

    Answer read = send.apply(readOnly, own);
    assertServed("read-only", read, row.roles().contains("r"));
    assertThat(read.body()).doesNotContain(PASSWORD);

    Answer deployed = send.apply(deployer, own);
    assertServed("the deployer", deployed, row.roles().contains("d"));
    assertThat(deployed.body()).doesNotContain("blog");
    if (row.request().contains("$")) {
      String before = gateway.admin.ok("GET /v1/events?target=blog", "");
      assertStatus(
          "a trespasser", send.apply(deployer, row.requestFor("blog")), DENIED_OR_NOT_FOUND);
      assertThat(gateway.admin.ok("GET /v1/events?target=blog", "")).isEqualTo(before);
    }

    assertServed("the admin", send.apply(gateway.admin, own), true);
  }

  @Test
  void anAdminAndADeployerSeeTheValuesThatReadOnlyDoesNot() {
    for (String line :
        List.of(
            "GET /v1/services",
            "GET /v1/inspect/shop",
            "GET /v1/stacks/shop/diff?from=1&to=2",
            "GET /services",
            "GET /services/shop_web",
            "GET /tasks")) {
      assertThat(gateway.admin.ok(line, "")).contains(PASSWORD);
      assertThat(deployer.ok(line, "")).contains(PASSWORD);
      assertThat(readOnly.ok(line, "")).contains("DB", "<hidden>", "1m").doesNotContain(PASSWORD);
    }
    assertThat(gateway.admin.ok("GET /v1/events", ""))
        .contains("environment.DB changed")
        .doesNotContain(PASSWORD);
  }

  private static void assertServed(String who, Answer answer, boolean served) {
    if (!served) assertStatus(who, answer, DENIED);
    else {
      assertThat(answer.status()).as("%s got %s", who, answer.body()).isNotIn(NOT_SERVED);
      assertThat(answer.body()).doesNotContain("the gateway failed");
    }
  }

  private static void assertStatus(String who, Answer answer, Set<Integer> expected) {
    assertThat(answer.status()).as("%s got %s", who, answer.body()).isIn(expected);
  }

  private static Answer docker(Caller caller, String request) {
    String[] words = request.split(" ", 3);
    return caller.send(words[0] + " " + words[1], words.length == 3 ? words[2] : "");
  }

  private static Message message(ApiRoute route, String json) {
    try {
      Class<?> type = Class.forName(route.rpc().getInputType().getFullName());
      var request = (Message.Builder) type.getMethod("newBuilder").invoke(null);
      JsonFormat.parser().merge(json, request);
      return request.build();
    } catch (InvalidProtocolBufferException | ReflectiveOperationException e) {
      throw new IllegalArgumentException(json, e);
    }
  }
}
