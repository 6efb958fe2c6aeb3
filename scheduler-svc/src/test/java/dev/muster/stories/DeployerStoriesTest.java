package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.model.access.ScopeGuard;
import dev.muster.model.change.Revisions;
import dev.muster.model.command.DeployPlanner;
import dev.muster.model.command.ServiceChanges;
import dev.muster.model.command.StackRollback;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.protocol.v1.Template;
import dev.muster.store.v1.AccessRecord;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a deployer's changes lead to once the scheduler and the nodes act on them. */
class DeployerStoriesTest {
  private static final String APP = "shop_app";
  private static final String ROLLS_BACK = "deploy: {update_config: {failure_action: rollback}}";
  private static final CertificateIdentity DEPLOYER =
      CertificateIdentity.of(
              CertificateAuthority.create("model")
                  .issue(CertificateRole.DEPLOYER, "ci", List.of())
                  .certificate())
          .orElseThrow();

  private final ModelCluster cluster = new ModelCluster(1, 2);

  DeployerStoriesTest() {
    grant();
  }

  @Test
  void aFailedUpdateReturnsOnlyToWhatTheDeployerMayHave() {
    done(cluster.await(cluster.deploy("shop", app("v1", "privileged: true"))));

    assertThatThrownBy(() -> deploy(app("crash", ROLLS_BACK)))
        .hasMessageContaining(
            "revision 1 of shop_app, which `failure_action: rollback` would bring back, needs privileged");

    done(cluster.await(deploy(app("v2", ""))));
    cluster.await(deploy(app("crash", ROLLS_BACK)));
    assertThat(service().spec().getTemplate().getImage()).isEqualTo("app:v2");
  }

  @Test
  void anEarlierDeployNeedsItsGrantsWhetherItsServiceWasChangedOrRemoved() {
    done(cluster.await(cluster.deploy("shop", app("v1", "privileged: true"))));
    done(cluster.await(deploy(app("v2", ""))));
    Function<Proposal, ChangeResponse> back =
        proposal -> new StackRollback(proposal, "shop").returnTo(1, cluster.context);
    assertThatThrownBy(() -> commit(back)).hasMessageContaining("shop_app needs privileged");

    var pruning =
        ModelCluster.request("shop", "services: {other: {image: 'app:v1'}}").setPrune(true);
    done(cluster.await(cluster.deploy(pruning.build(), Map.of())));
    assertThatThrownBy(() -> commit(back)).hasMessageContaining("shop_app needs privileged");

    grant("privileged");
    done(cluster.await(commit(back)));
    assertThat(service().spec().getTemplate().getImage()).isEqualTo("app:v1");
  }

  @Test
  void aCanaryCannotKeepWhatAnAdminIsReplacing() {
    done(cluster.await(cluster.deploy("shop", app("v1", "privileged: true"))));
    cluster.deploy("shop", app("v2", ""));

    assertThatThrownBy(() -> deploy(app("v2", "deploy: {labels: {muster.canary: 1}}")))
        .hasMessageContaining(
            "revision 1 of shop_app, which its canary would keep, needs privileged");
  }

  @Test
  void aRestartCannotBringBackWhatAnAdminHasReplaced() {
    done(cluster.await(cluster.deploy("shop", app("v1", "privileged: true"))));
    cluster.deploy("shop", app("v2", ROLLS_BACK));
    // A rollout without tasks proves nothing, so the first revision stays the last good one.
    done(cluster.await(scale(0)));
    cluster.pass(Duration.ofSeconds(30));
    scale(1);

    assertThatThrownBy(() -> change(changes -> changes.restart(APP)))
        .hasMessageContaining("revision 1 of shop_app");
  }

  @Test
  void aFailedDependencyCannotBringBackWhatNoLongerRuns() {
    String file = "services: {app: {image: app, depends_on: [db]}, db: {image: 'db:%s'}}";
    done(cluster.await(cluster.deploy("shop", app("v1", "privileged: true"))));
    done(cluster.await(scale(0)));

    assertThatThrownBy(() -> deploy(file.formatted("crash")))
        .hasMessageContaining("which a failed dependency would bring back, needs privileged");

    done(cluster.await(scale(1)));
    done(cluster.await(deploy(file.formatted("v1"))));
  }

  @Test
  void aShippedImageCannotTakeThePlaceOfAnAdmins() {
    done(cluster.await(cluster.deploy("shop", app("v1", "privileged: true"))));
    RevisionRecord.Builder amended = service().current().toBuilder();
    amended.getImageBuilder().setShipped("shop/" + "1".repeat(64));

    assertThatThrownBy(() -> commit(proposal -> Revisions.amend(proposal, service(), amended)))
        .hasMessageContaining("shop_app needs privileged");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          global     | {}
          global-job | {}
          replicated | {driver: ebs}
          replicated | {driver_opts: {type: nfs, device: ':/export'}}
          """)
  void aRemovedStacksVolumeStaysItsOwnThoughItTiedNoSlotToANode(String mode, String volume) {
    String file =
        "{services: {db: {image: db, volumes: ['data:/x'], deploy: {mode: %s}}}, volumes: {data: %s}}";
    cluster.deploy("shop_old", file.formatted(mode, volume));
    cluster.pass(Duration.ofSeconds(10));
    done(cluster.await(cluster.change(changes -> changes.removeStack("shop_old"))));
    cluster.pass(Duration.ofSeconds(5));
    assertThat(cluster.view.services()).isEmpty();

    assertThatThrownBy(() -> deploy(mounting("old_data", "{}")))
        .hasMessageContaining("needs volume:shop_old_data");
  }

  @Test
  void nodesGetTheGrantsOfTheDeployerThatMadeTheRevision() {
    grant("path:/srv", "port:25");
    done(cluster.await(deploy(mounting("data", "{}"))));
    assertThat(template().getVolumeGrants().getGrantsList()).containsExactly("path:/srv");

    grant("driver:ebs");
    done(cluster.await(change(changes -> changes.restart(APP))));
    done(cluster.await(cluster.deploy("shop", app("v2", ""))));
    done(cluster.await(change(changes -> changes.restart(APP))));
    assertThat(template().hasVolumeGrants()).as("an admin's revision").isFalse();

    cluster.await(
        cluster.change(
            changes ->
                changes.rollBack(RollbackServiceRequest.newBuilder().setService(APP).build())));
    assertThat(template().getVolumeGrants().getGrantsList())
        .containsExactly("driver:ebs", "path:/srv");
  }

  @Test
  void anAgentThatChecksNoVolumeGetsNoneOfADeployers() {
    cluster.nodes.forEach(node -> cluster.setAvailability(node, AVAILABILITY_DRAIN));
    cluster.join(facts -> facts.setProtocol(1));
    deploy(mounting("data", "{}"));
    cluster.pass(Duration.ofSeconds(10));

    assertThat(cluster.containers()).isEmpty();
    assertThat(cluster.view.tasksOf(APP)).singleElement().asString().contains("must be upgraded");
  }

  @Test
  void theAliasesThatADeployerAddsYieldUnlessTheyAreGranted() {
    String aliases = "networks: {default: {aliases: [%s]}}";
    done(cluster.await(cluster.deploy("shop", app("v1", aliases.formatted("admins")))));
    grant("alias:granted");

    done(cluster.await(deploy(app("v1", aliases.formatted("admins, Granted, Redis")))));
    assertThat(yieldingNames()).containsExactly("Redis");
    done(cluster.await(deploy(app("v2", aliases.formatted("admins, Granted, Redis")))));
    assertThat(yieldingNames()).containsExactly("Redis");

    grant("alias:redis");
    done(cluster.await(change(changes -> changes.restart(APP))));
    assertThat(yieldingNames()).isEmpty();
  }

  private List<String> yieldingNames() {
    return cluster.nodeOf(APP).assignments.getDirectory(0).getPresences(0).getYieldingNamesList();
  }

  private Template template() {
    return cluster.containersOf(APP).get(0).template;
  }

  private static String mounting(String volume, String declaration) {
    return "{%s, volumes: {%s: %s}}"
        .formatted(app("v1", "volumes: ['" + volume + ":/x']"), volume, declaration);
  }

  private static String app(String tag, String settings) {
    return "services: {app: {image: 'app:%s', %s}}".formatted(tag, settings);
  }

  private ServiceView service() {
    return cluster.view.service(APP).orElseThrow();
  }

  private void grant(String... grants) {
    var access = AccessRecord.newBuilder();
    access.getCredentialBuilder().setName("ci").addStacks("shop").addAllGrants(List.of(grants));
    cluster.edit(proposal -> proposal.put(RecordKind.ACCESS, access.build()));
  }

  private ChangeResponse deploy(String file) {
    DeployRequest request = ModelCluster.request("shop", file).build();
    return commit(
        proposal -> new DeployPlanner(proposal, request, cluster.context).decide(Map.of()));
  }

  private ChangeResponse scale(int replicas) {
    var request = ScaleServiceRequest.newBuilder().setService(APP).setReplicas(replicas).build();
    return change(changes -> changes.scale(request));
  }

  private ChangeResponse change(Function<ServiceChanges, ChangeResponse> change) {
    return commit(proposal -> change.apply(new ServiceChanges(proposal)));
  }

  private <T> T commit(Function<Proposal, T> decision) {
    return cluster.commit(ScopeGuard.around(DEPLOYER, decision));
  }
}
