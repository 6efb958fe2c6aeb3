package dev.muster.cli.change;

import static dev.muster.cli.ScriptedCluster.message;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DiffDeploysRequest;
import dev.muster.api.v1.DiffDeploysResponse;
import dev.muster.api.v1.InspectResponse;
import dev.muster.api.v1.ListDeploysResponse;
import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.RollbackStackRequest;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster;
import dev.muster.model.ApiException;
import io.vertx.core.Future;
import org.junit.jupiter.api.Test;

class ReleaseCommandsTest extends ClientTest {
  private static final ChangeResponse NOTHING = ChangeResponse.getDefaultInstance();

  @Test
  void historyPutsChangesAndCausesBelowTheirDeploy() {
    cluster.answers(
        message(
            ListDeploysResponse.getDefaultInstance(),
            """
            {'deploys': [{'number': 6, 'time': '2030-01-30T12:00:00Z', 'actor': 'ci', 'action': 'deploy',
              'outcome': 'DEPLOY_OUTCOME_DONE', 'obstacle': 'revision 1 of shop_web is no longer kept'},
             {'number': 7, 'time': '2030-01-31T12:00:00Z', 'actor': 'ci', 'action': 'deploy',
              'outcome': 'DEPLOY_OUTCOME_FAILED', 'changes': ['shop_web: removed'], 'message': 'shop_db: crashed'}]}"""));

    assertThat(cluster.run("history", "shop").out())
        .isEqualTo(
            """
            DEPLOY  TIME                  BY  ACTION  OUTCOME
            6       2030-01-30T12:00:00Z  ci  deploy  done
              no rollback can return here: revision 1 of shop_web is no longer kept
            7       2030-01-31T12:00:00Z  ci  deploy  failed
              shop_web: removed
              shop_db: crashed
            """);
  }

  @Test
  void diffSaysWhatWasAddedChangedAndRemoved() {
    cluster.answers(
        message(
            DiffDeploysResponse.getDefaultInstance(),
            """
            {'services': [{'service': 'a', 'to': {}}, {'service': 'b', 'from': {}},
              {'service': 'c', 'from': {}, 'to': {}, 'details': ['replicas: 1 -> 2']}]}"""));

    assertThat(cluster.run("diff", "shop", "6").out())
        .isEqualTo("a: added\nb: removed\nc: changed\n  replicas: 1 -> 2\n");
    assertThat(cluster.requests)
        .containsExactly(DiffDeploysRequest.newBuilder().setStack("shop").setFrom(6).build());
  }

  @Test
  void aNumberIsADeploysOnlyIfNoServiceHasTheName() {
    notFound()
        .answers(message(InspectResponse.getDefaultInstance(), "{'stack': {}}"))
        .answers(NOTHING);
    assertThat(cluster.run("rollback", "--to", "3", "shop").exit()).isZero();
    assertThat(cluster.requests)
        .endsWith(RollbackStackRequest.newBuilder().setStack("shop").setDeploy(3).build());

    cluster.requests.clear();
    notFound().answers(message(InspectResponse.getDefaultInstance(), "{'service': {}}"));
    assertThat(cluster.run("rollback", "--to", "3", "shop").exit()).isEqualTo(1);
    assertThat(cluster.requests).noneMatch(RollbackStackRequest.class::isInstance);
  }

  @Test
  void aCommandThatLeavesACanaryWaitingSaysSoWithACodeOfItsOwn() {
    cluster
        .answers(message(NOTHING, "{'wait': {'goals': [{'service': 'a'}]}}"))
        .answers(Progress.newBuilder().setOutcome(Outcome.OUTCOME_CANARY).build());

    ScriptedCluster.Run run = cluster.run("restart", "a");

    assertThat(run.exit()).isEqualTo(6);
    assertThat(run.err()).contains("a canary waits").doesNotContain("may still complete", "error");
  }

  private ScriptedCluster notFound() {
    return cluster.then(outlet -> Future.failedFuture(ApiException.notFound("not found")));
  }
}
