package dev.muster.console;

import static dev.muster.api.v1.Cause.CAUSE_RUN_FAILED;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_REMOVED;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_CANARY;
import static dev.muster.api.v1.RunState.RUN_STATE_FAILED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.InspectRequest;
import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.ListProblemsResponse;
import dev.muster.api.v1.ListRunsResponse;
import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Plan;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.Run;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceChange;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.StartRunResponse;
import dev.muster.api.v1.WaitRequest;
import dev.muster.console.client.CallException;
import dev.muster.rest.ApiRoute;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** An action sends what was confirmed, and shows the outcome that a command would. */
class ActionsTest {
  @AutoClose private final RunningConsole running = new RunningConsole();
  private final FakeCluster cluster = running.cluster;

  ActionsTest() throws IOException {
    var stored = ChangeResponse.newBuilder().setWait(WaitRequest.newBuilder().setStack("shop"));
    cluster.answer(ApiRoute.SCALE_SERVICE, stored);
  }

  @ParameterizedTest
  @CsvSource({
    "OUTCOME_DONE, Done",
    "OUTCOME_FAILED, Failed",
    "OUTCOME_TIMED_OUT, may still complete",
    "OUTCOME_UNKNOWN, Outcome unknown",
    "OUTCOME_CANARY, not updated until you promote it"
  })
  void aStoredChangeIsUnderWayUntilTheEnginesGiveItsOutcome(Outcome outcome, String shown) {
    var end = new CompletableFuture<Progress>();
    cluster.outcome = end::join;

    String dialog = act("/?do=scale&on=shop_web&to=3");
    await().until(() -> !cluster.changes.isEmpty());
    assertThat(running.page(dialog).body()).contains("Under way").doesNotContain("Done");
    end.complete(Progress.newBuilder().setOutcome(outcome).build());

    awaitPage(dialog, shown);
    assertThat(cluster.changes)
        .containsExactly(
            ScaleServiceRequest.newBuilder().setService("shop_web").setReplicas(3).build());
  }

  @Test
  void aRefusalHasFailedAndALostAnswerIsUnknown() {
    cluster.fail(ApiRoute.STOP, CallException.Kind.REFUSED, "it is being removed");
    awaitPage(act("/?do=stop&on=shop"), "Failed", "it is being removed");

    cluster.fail(ApiRoute.STOP, CallException.Kind.UNKNOWN, "lost the connection");
    awaitPage(act("/?do=stop&on=shop"), "Outcome unknown", "lost the connection");
  }

  @Test
  void aRunIsDoneOnlyIfItSucceeds() {
    var run =
        Run.newBuilder().setNumber(4).setState(RUN_STATE_FAILED).setReason("exited with code 2");
    cluster.answer(ApiRoute.START_RUN, StartRunResponse.newBuilder().setNumber(4));
    cluster.answer(
        ApiRoute.LIST_RUNS,
        ListRunsResponse.newBuilder()
            .addRuns(run.setEndTime(Timestamp.newBuilder().setSeconds(1))));

    var problems = ListProblemsResponse.newBuilder();
    problems
        .addProblemsBuilder()
        .getProblemBuilder()
        .setCause(CAUSE_RUN_FAILED)
        .addLastLogs("no such table");
    cluster.answer(ApiRoute.LIST_PROBLEMS, problems);

    awaitPage(
        act("/?do=start-run&on=shop_backup"), "Failed", "exited with code 2", "no such table");
  }

  @Test
  void aFailureSaysWhetherTheChangeWasMade() {
    cluster.outcome = () -> Progress.newBuilder().setOutcome(Outcome.OUTCOME_FAILED).build();
    cluster.answer(
        ApiRoute.UPDATE_NODE, ChangeResponse.newBuilder().setWait(WaitRequest.newBuilder()));
    awaitPage(act("/?do=drain&on=web2"), "Failed", "The node has been changed");

    cluster.fail(ApiRoute.UPDATE_NODE, CallException.Kind.REFUSED, "no such node");
    String refused = act("/?do=drain&on=web2");
    awaitPage(refused, "no such node");
    assertThat(running.page(refused).body()).doesNotContain("has been changed");
  }

  @Test
  void aWaitingCanaryIsSaidOnceAndHasItsButtons() {
    var end = Progress.newBuilder().setOutcome(Outcome.OUTCOME_CANARY).setMessage("web: it waits");
    end.addServicesBuilder().setService("web").setActivity("it waits").setOutcome(end.getOutcome());
    cluster.outcome = end::build;

    String dialog = act("/?do=scale&on=web&to=3");

    awaitPage(dialog, "do=promote&amp;on=web", "do=roll-back&amp;on=web");
    assertThat(running.page(dialog).body()).containsOnlyOnce("it waits");
  }

  @ParameterizedTest
  @ValueSource(strings = {"stack", "service", "node"})
  void aRemovalIsFollowedFromTheList(String kind) {
    assertThat(act("/%ss/x?do=remove-%s&on=x".formatted(kind, kind)))
        .startsWith("/" + kind + "s?op=");
  }

  @Test
  void aPlanWithProblemsDoesNotInviteItsDeploy() {
    cluster.answer(
        ApiRoute.PLAN_DEPLOY, Plan.newBuilder().addProblems(ServiceProblem.newBuilder()));

    assertThat(running.page(deploy("services: {}", "")).body()).contains("Deploy anyway");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "do=scale&on=web",
        "do=scale&on=web&to=-1",
        "do=stop",
        "do=explode&on=web",
        "do=roll-back-stack&on=shop"
      })
  void anIncompleteActionChangesNothing(String query) {
    assertThat(running.post("/act", Map.of("at", "/?" + query)).status()).isEqualTo(400);
    assertThat(cluster.changes).isEmpty();
  }

  @Test
  void onlyAFileWhosePlanWasShownIsDeployed() {
    String planned = deploy("services: {}", "").replaceAll(".*plan=", "");
    assertThat(cluster.changes).isEmpty();

    assertThat(deploy("services: {edited: {}}", planned)).doesNotContain("op=", planned);
    awaitPage(deploy("services: {}", planned), "Done");

    assertThat(cluster.changes)
        .containsExactly(
            DeployRequest.newBuilder()
                .setStack("shop")
                .setYaml("services: {}")
                .putVariables("TAG", "a=b")
                .build());
  }

  @Test
  void aPlanThatNoLongerHoldsIsShownAgainAndOneThatWasUsedIsSpent() {
    String planned = deploy("services: {}", "").replaceAll(".*plan=", "");
    var pruned = ServiceChange.newBuilder().setService("shop_worker").setKind(CHANGE_KIND_REMOVED);
    cluster.answer(ApiRoute.PLAN_DEPLOY, Plan.newBuilder().addChanges(pruned));

    String page = deploy("services: {}", planned);

    assertThat(running.page(page).body()).contains("The cluster has changed", "shop_worker");
    assertThat(cluster.changes).isEmpty();
    String replanned = page.replaceAll(".*plan=", "");
    assertThat(deploy("services: {}", replanned)).contains("op=");
    assertThat(deploy("services: {}", replanned)).doesNotContain("op=");
  }

  @Test
  void aRollbackNamesItsRevisionAndWhatIsReplacedWithIt() {
    var web = Service.newBuilder().setName("web").setRollbackRevision(4).addRestartsWith("proxy");
    cluster.answer(ApiRoute.INSPECT, InspectResponse.newBuilder().setService(web));

    assertThat(running.page("/?do=roll-back&on=web").body())
        .contains("Roll back web to revision 4?", "on=web&amp;to=4", "<dt>proxy</dt>");
  }

  @Test
  void aStacksRollbackNamesWhatItReplacesAndRemovesOrWhyItCannot() {
    var plan = ChangeResponse.newBuilder();
    plan.addChangesBuilder().setService("idle").setKind(CHANGE_KIND_UNCHANGED);
    plan.addChangesBuilder().setService("added").setKind(CHANGE_KIND_REMOVED);
    plan.addChangesBuilder().setService("web").setRestarts(true).addDetails("restart, after db");
    cluster.answer(ApiRoute.PLAN_ROLLBACK, plan);
    String dialog = "/?do=roll-back-stack&on=shop&to=1";

    assertThat(running.page(dialog).body())
        .containsSubsequence("added", "and remove", "web", "Replace all", "restart, after db")
        .doesNotContain("<dt>idle");

    cluster.fail(ApiRoute.PLAN_ROLLBACK, CallException.Kind.REFUSED, "its port is taken");
    assertThat(running.page(dialog).body()).contains("port is taken").doesNotContain("data-post");
  }

  @Test
  void aPromotionNamesTheCanariesAndWhatIsReplacedWithThem() {
    var vpn = Service.newBuilder().setName("vpn").setOutdated(2).addStopsWith("app");
    vpn.getRolloutBuilder().setState(ROLLOUT_STATE_CANARY);
    var stack = InspectResponse.newBuilder();
    stack.getStackBuilder().addServices(vpn).addServicesBuilder().setName("db");
    cluster.answers.put(
        ApiRoute.INSPECT,
        request ->
            ((InspectRequest) request).getTarget().equals("vpn")
                ? InspectResponse.newBuilder().setService(vpn).build()
                : stack.build());

    assertThat(running.page("/?do=promote&on=stack:home").body())
        .contains("<dt>vpn</dt>", "2 outdated tasks", "<dt>app</dt>")
        .doesNotContain("<dt>db</dt>");
  }

  @Test
  void aFilesErrorsAreShownAtTheirLinesAndItCannotBeDeployed() {
    cluster.fail(ApiRoute.PLAN_DEPLOY, CallException.Kind.REFUSED, "stack.yaml:2: unknown key");
    String yaml = "#" + "x".repeat(20_000) + "\r\n</textarea>: 1";

    String page = deploy(yaml, "");

    assertThat(running.page(page).body())
        .contains("data-errors=\"2\"", "unknown key", "<pre>&lt;/textarea&gt;: 1</pre>")
        .doesNotContain("approves");
    assertThat(deploy(yaml, page.replaceAll(".*plan=", ""))).doesNotContain("op=");
  }

  private String act(String url) {
    return running.post("/act", Map.of("at", url)).body();
  }

  private String deploy(String yaml, String approves) {
    return running
        .post(
            "/deploy",
            Map.of("stack", "shop", "yaml", yaml, "variables", "TAG=a=b\n", "approves", approves))
        .body();
  }

  private void awaitPage(String url, String... texts) {
    await().untilAsserted(() -> assertThat(running.page(url).body()).contains(texts));
  }
}
