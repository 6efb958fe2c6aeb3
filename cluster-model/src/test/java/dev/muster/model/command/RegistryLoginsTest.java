package dev.muster.model.command;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.RemoveRegistryRequest;
import dev.muster.model.SampleRecords;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.LoginOwner;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.protocol.v1.ServiceLogin;
import dev.muster.rules.AgentProtocol;
import dev.muster.rules.Subnet;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.CredentialRecord;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.Write;
import dev.muster.trust.Keyring;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RegistryLoginsTest {
  private static final String REGISTRY = "r.test";

  private final ClusterView view = new ClusterView();
  private final SecretCipher cipher = new SecretCipher(() -> Keyring.of(SampleRecords.AUTHORITY));
  private final RegistryLogins logins = new RegistryLogins(view, cipher);
  private final StringBuilder everythingWritten = new StringBuilder();
  private final List<String> warnings = new ArrayList<>();

  RegistryLoginsTest() {
    commit(proposal -> proposal.put(RecordKind.CLUSTER, ClusterRecord.getDefaultInstance()));
  }

  @Test
  void aStacksLoginComesBeforeTheClustersAndServesNoOtherStack() {
    commit(
        proposal -> RegistryLoginChanges.set(proposal, cipher, LoginOwner.CLUSTER, login("all")));
    deploy("shop", login("pipeline"));
    deploy("blog");
    commit(SecretAndConfigChanges::sweep);

    assertThat(lookUp(request("shop"))).containsExactly(login("pipeline"), login("all"));
    assertThat(lookUp(request("shop", login("next")))).containsExactly(login("next"), login("all"));
    assertThat(lookUp(request("blog"))).containsExactly(login("all"));
    assertThat(assignments("blog").getServiceLoginsList()).isEmpty();
    assertThat(assignments("blog").getCredentialsList()).containsExactly(login("all"));
    assertThat(assignments("shop").getServiceLoginsList())
        .extracting(ServiceLogin::getCredential)
        .containsExactly(login("pipeline"));
    assertThat(everythingWritten).contains("pipeline").doesNotContain("s3cret");
  }

  @Test
  void theSameLoginChangesNothing() {
    deploy("shop", login("pipeline"));
    everythingWritten.setLength(0);

    deploy("shop", login("pipeline"));

    assertThat(everythingWritten).isEmpty();
  }

  @Test
  void aLoginGoesWithItsStack() {
    deploy("shop", login("pipeline"));
    sweep();
    assertThat(RegistryLoginChanges.list(view)).hasSize(1);

    commit(proposal -> new ServiceChanges(proposal).removeStack("shop"));
    sweep();

    assertThat(view.all(RecordKind.CREDENTIAL)).isEmpty();
    assertThat(view.all(RecordKind.CONTENT)).isEmpty();
  }

  @Test
  void aLoginThatNoImageNeedsIsLeftOutWithAWarning() {
    deploy("shop", login("pipeline").toBuilder().setRegistry("other.test").build());

    assertThat(RegistryLoginChanges.list(view)).isEmpty();
    assertThat(warnings).singleElement().asString().contains("other.test", "not stored");
  }

  @Test
  void aLogoutRemovesOnlyTheNamedOwnersLogin() {
    deploy("shop", login("pipeline"));
    var request = RemoveRegistryRequest.newBuilder().setRegistry(REGISTRY);

    assertThatThrownBy(() -> commit(it -> RegistryLoginChanges.remove(it, request.build())))
        .hasMessageContaining("belong to the cluster");
    commit(it -> RegistryLoginChanges.remove(it, request.setStack("shop").build()));

    assertThat(view.all(RecordKind.CONTENT)).isEmpty();
  }

  @Test
  void aLoginOfFormat1IsSealedOnceEveryManagerCanUnsealIt() {
    var old = CredentialRecord.newBuilder().setCredential(login("all")).build();
    NodeRecord.Builder other = NodeRecord.newBuilder().setId("other").setManager(true);
    other.getFactsBuilder().setProtocol(0);
    commit(proposal -> proposal.put(RecordKind.CREDENTIAL, old));
    commit(proposal -> proposal.put(RecordKind.NODE, other.build()));
    sweep();
    assertThat(view.all(RecordKind.CREDENTIAL)).containsExactly(old);
    assertThat(logins.find(LoginOwner.CLUSTER, REGISTRY)).contains(login("all"));

    other.getFactsBuilder().setProtocol(AgentProtocol.VERSION);
    commit(proposal -> proposal.put(RecordKind.NODE, other.build()));
    sweep();

    assertThat(view.all(RecordKind.CREDENTIAL).toString()).doesNotContain("s3cret");
    assertThat(logins.find(LoginOwner.CLUSTER, REGISTRY)).contains(login("all"));
  }

  private void sweep() {
    commit(proposal -> RegistryLoginChanges.sweep(proposal, cipher, "leader"));
  }

  private void deploy(String stack, RegistryCredential... given) {
    var context =
        new ChangeContext(new Random(1), Subnet.parse(SubnetAllocator.DEFAULT_POOL), 0, cipher);
    commit(
        proposal ->
            warnings.addAll(
                new DeployPlanner(proposal, request(stack, given), context)
                    .decide(Map.of())
                    .getWarningsList()));
  }

  private List<RegistryCredential> lookUp(DeployRequest request) {
    ResolveRequest query =
        new ImagePinPlanner(view, request).queries(cipher).values().iterator().next().request();
    return Stream.concat(
            Stream.of(query.getCredential()), query.getFallbackCredentialsList().stream())
        .toList();
  }

  private Assignments assignments(String stack) {
    Assignments.Builder assignments = Assignments.newBuilder();
    assignments
        .addTemplatesBuilder()
        .setService(stack + "_web")
        .getTaskBuilder()
        .setImage("r.test/web");
    return logins.addTo(assignments.build());
  }

  private void commit(Consumer<Proposal> change) {
    var proposal = new Proposal(view, Instant.EPOCH);
    change.accept(proposal);
    List<Write> writes = proposal.toBatch().getWritesList();
    writes.forEach(everythingWritten::append);
    view.apply(view.index() + 1, writes);
  }

  private static DeployRequest request(String stack, RegistryCredential... given) {
    var request = DeployRequest.newBuilder().setStack(stack).addAllCredentials(List.of(given));
    request
        .getSpecBuilder()
        .addServicesBuilder()
        .setName(stack + "_web")
        .getTemplateBuilder()
        .setImage("r.test/web");
    return request.build();
  }

  private static RegistryCredential login(String user) {
    return RegistryCredential.newBuilder()
        .setRegistry(REGISTRY)
        .setUsername(user)
        .setPassword("s3cret")
        .build();
  }
}
