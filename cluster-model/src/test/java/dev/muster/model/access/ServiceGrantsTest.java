package dev.muster.model.access;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.TextFormat;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.model.change.PortAllocator;
import dev.muster.model.change.PortOrNetworkUnavailableException;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.VolumeDriverComparison;
import dev.muster.store.v1.AccessRecord;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.ServiceRecord;
import dev.muster.trust.CertificateRole;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The grants that depend on the cluster's nodes, which the gateway of DeployerGrantsTest lacks. */
class ServiceGrantsTest {
  private static final String VOLUME =
      "template {mounts {type: MOUNT_TYPE_VOLUME target: '/x' source: '%s' volume {%s}}}";

  private final ClusterView view = new ClusterView();

  ServiceGrantsTest() {
    var access = AccessRecord.newBuilder();
    access.getCredentialBuilder().setName("ci").addStacks("shop");
    var proposal = new Proposal(view, Instant.EPOCH);
    proposal.put(RecordKind.ACCESS, access.build());
    proposal.put(RecordKind.NODE, NodeRecord.newBuilder().setId("one").build());
    proposal.put(
        RecordKind.MANAGER,
        ManagerRecord.newBuilder()
            .setNodeId("one")
            .setGatewayPort(443)
            .setLedgerPort(PortAllocator.FIRST_AUTOMATIC)
            .build());
    view.apply(1, proposal.toBatch().getWritesList());
  }

  @Test
  void theNameOfAContainerOnAnothersNetworkNeedsItsGrant() throws TextFormat.ParseException {
    NetworkRecord.Builder network = NetworkRecord.newBuilder();
    network.getSpecBuilder().setName("proxy");
    network.addAttachmentsBuilder().addNames("Tool");
    var proposal = new Proposal(view, Instant.EPOCH);
    proposal.put(RecordKind.NETWORK, network.build());
    view.apply(2, proposal.toBatch().getWritesList());

    assertThat(needed("template {networks {network: 'proxy' aliases: ['tool', 'app']}}"))
        .containsExactly("network:proxy", "alias:tool");
  }

  @Test
  void aManagersPortsNeedTheirGrants() throws TextFormat.ParseException {
    assertThat(needed("ports {published: 80} ports {published: 443} ports {published: 30000}"))
        .containsExactly("port:443", "port:30000");
  }

  @Test
  void aGenericResourceNeedsTheGrantForGpus() throws TextFormat.ParseException {
    assertThat(needed("template {reservations {generic {key: 'GPU' value: 1}}}"))
        .containsExactly("gpus");
  }

  @Test
  void aPrivilegedHookNeedsTheGrantAndItsUserNone() throws TextFormat.ParseException {
    for (String kind : List.of("pre_start", "post_start", "pre_stop")) {
      assertThat(needed("template {%s {privileged: true}}".formatted(kind)))
          .containsExactly("privileged");
      assertThat(needed("template {%s {user: 'root'}}".formatted(kind))).isEmpty();
    }
  }

  @Test
  void anAutomaticPortIsNeverAManagers() throws PortOrNetworkUnavailableException {
    var allocator = new PortAllocator(new Proposal(view, Instant.EPOCH));
    var wanted = Map.of("shop_app", List.of(Port.newBuilder().setTarget(80).build()));

    assertThat(allocator.assign(wanted).get("shop_app"))
        .extracting(Port::getPublished)
        .containsExactly(PortAllocator.FIRST_AUTOMATIC + 1);
  }

  @Test
  void anExistingVolumeNeedsTheGrantsOfWhatItIs() throws TextFormat.ParseException {
    reportBind("shop_v1", "/etc");

    for (String options : List.of("external: true", "", option("type", "tmpfs")))
      assertThat(needed(VOLUME.formatted("shop_v1", options))).containsExactly("path:/etc");
    assertThat(needed(VOLUME.formatted("shop_v{{.Task.Slot}}", ""))).containsExactly("path:/etc");
    assertThat(needed(VOLUME.formatted("shop_other", ""))).isEmpty();
  }

  @Test
  void aServiceOnItsPartnersNetworkIsNotTakenForOneOnTheDefaultBridge() {
    ServiceSpec.Builder service = ServiceSpec.newBuilder().setName("shop_app");
    service.getTemplateBuilder().setNetworkOf("shop_vpn");
    var scope = new CallerScope(view, CertificateRole.DEPLOYER, "ci");

    assertThat(new ServiceGrants(scope, "shop", service.build(), Set.of()).needed()).isEmpty();
  }

  @Test
  void aPartnersUnnamedVolumeNeedsTheGrantsOfItsOptions() throws TextFormat.ParseException {
    deployPartner(VOLUME.formatted("", option("o", "bind") + option("device", "/etc")));

    assertThatThrownBy(() -> checkSidecar("volumes_from {service: 'shop_mon'}"))
        .hasMessageContaining("shop_side needs path:/etc");
  }

  @Test
  void aPartnersOldRevisionCountsSinceARollbackMayBringItBack() throws TextFormat.ParseException {
    deployPartner("template {networks {network: 'host'}}", "template {networks {network: 'none'}}");

    assertThatThrownBy(() -> checkSidecar("network_of: 'shop_mon'"))
        .hasMessageContaining("shop_side needs network:host");
  }

  @Test
  void anUnknownPartnerIsRefused() {
    assertThatThrownBy(() -> checkSidecar("network_of: 'shop_mon'"))
        .hasMessageContaining("shop_mon, which is no service of the stack shop");
  }

  @Test
  void aGrantWithAPlaceholderCoversTheVolumesMadeUnderIt() throws TextFormat.ParseException {
    String options = option("o", "bind") + option("device", "/srv/{{.Task.Slot}}");
    reportBind("shop_v1", "/srv/1");

    assertThat(needed(VOLUME.formatted("shop_v{{.Task.Slot}}", options)))
        .containsExactly("path:/srv/{{.Task.Slot}}");
  }

  private void deployPartner(String... revisions) throws TextFormat.ParseException {
    var service = ServiceRecord.newBuilder().setId("mon").setName("shop_mon").setStack("shop");
    for (String fields : revisions) {
      int number = service.getRevisionsCount() + 1;
      ServiceSpec spec = TextFormat.parse("name: 'shop_mon' " + fields, ServiceSpec.class);
      service.addRevisionsBuilder().setNumber(number).setTemplate(number).setSpec(spec);
    }
    var proposal = new Proposal(view, Instant.EPOCH);
    proposal.put(RecordKind.SERVICE, service.build());
    view.apply(2, proposal.toBatch().getWritesList());
  }

  private void checkSidecar(String template) throws TextFormat.ParseException {
    String stack = "services {name: 'shop_side' template {" + template + "}}";
    var scope = new CallerScope(view, CertificateRole.DEPLOYER, "ci");
    ScopeGuard.checkRequest(scope, "shop", TextFormat.parse(stack, StackSpec.class));
  }

  private void reportBind(String volume, String device) {
    var driver = VolumeDriverComparison.of("local", Map.of("o", "bind", "device", device));
    view.observe(NodeStatus.newBuilder().setNodeId("one").putVolumeDrivers(volume, driver).build());
  }

  private static String option(String key, String value) {
    return "driver_options {key: '%s' value: '%s'}".formatted(key, value);
  }

  private List<String> needed(String fields) throws TextFormat.ParseException {
    var service = TextFormat.parse(fields, ServiceSpec.class).toBuilder().setName("shop_app");
    service.getTemplateBuilder().addNetworksBuilder().setNetwork("none");
    var scope = new CallerScope(view, CertificateRole.DEPLOYER, "ci");
    return new ServiceGrants(scope, "shop", service.build(), Set.of())
        .needed()
        .map(Grant::toString)
        .toList();
  }
}
