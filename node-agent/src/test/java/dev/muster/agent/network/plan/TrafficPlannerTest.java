package dev.muster.agent.network.plan;

import static dev.muster.protocol.v1.Serving.SERVING_LAST_RESORT;
import static dev.muster.protocol.v1.Serving.SERVING_NO;
import static dev.muster.protocol.v1.Serving.SERVING_UNSPECIFIED;
import static dev.muster.protocol.v1.Serving.SERVING_YES;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.agent.ingress.TaskBackend;
import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.Endpoint;
import dev.muster.protocol.v1.Lease;
import dev.muster.protocol.v1.NetworkPresence;
import dev.muster.protocol.v1.Serving;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.Attachment;
import dev.muster.store.v1.ListenerStatus;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TrafficPlannerTest {
  private static final Port WEB = Port.newBuilder().setPublished(8080).setTarget(80).build();

  private final Assignments.Builder assignments = Assignments.newBuilder();
  private final DirectoryEntry.Builder web =
      assignments.addDirectoryBuilder().setService("shop_web");
  private final Map<String, TrafficPlanner.LocalTask> own = new HashMap<>();

  TrafficPlannerTest() {
    assignments
        .addNetworksBuilder()
        .setGateway("10.9.0.1")
        .setSubnet("10.9.0.0/24")
        .setVni(OverlayConstants.FIRST_VNI)
        .getSpecBuilder()
        .setName("net");
    web.addPresencesBuilder().setNetwork("net").addNames("web").setVirtualIp("10.9.0.2");
  }

  @Test
  void aSilentNodesTaskGetsTrafficOnlyWhenNoOtherServesAndNeverAName() {
    task("lost", "far", "10.9.0.3", SERVING_LAST_RESORT);
    assertThat(behindVirtualIp()).containsExactly("10.9.0.3");
    assertThat(lookUp("10.9.0.3", "tasks.web")).contains(List.of());

    task("sound", "near", "10.9.0.4", SERVING_YES);
    assertThat(behindVirtualIp()).containsExactly("10.9.0.4");
  }

  @Test
  void anAttachedContainerSeesServicesAndHasItsNamesWhileItRunsButNeverAServices() {
    task("a", "far", "10.9.0.3", SERVING_YES);
    Attachment.Builder tool =
        assignments
            .getNetworksBuilder(0)
            .addAttachmentsBuilder()
            .setId("t")
            .setNetwork("net")
            .setAddress("10.9.0.9")
            .addNames("tool")
            .addNames("Web");
    assertThat(lookUp("10.9.0.9", "web")).contains(List.of("10.9.0.2"));
    assertThat(lookUp("10.9.0.3", "tool")).isEmpty();

    tool.setRunning(true);

    assertThat(lookUp("10.9.0.3", "tool")).contains(List.of("10.9.0.9"));
    assertThat(lookUp("10.9.0.3", "web")).contains(List.of("10.9.0.2"));
  }

  @Test
  void whatTheNodeSeesOfItsOwnTaskBeatsTheDirectory() {
    task("crashed", "self", "10.9.0.3", SERVING_YES);
    task("restarted", "self", "10.9.0.4", SERVING_NO);
    own.put("crashed", new TrafficPlanner.LocalTask(SERVING_NO, ""));
    own.put("restarted", new TrafficPlanner.LocalTask(SERVING_YES, "10.9.0.4"));

    assertThat(behindVirtualIp()).containsExactly("10.9.0.4");
  }

  @Test
  void aGatewayThatKnowsNothingYetChangesNothing() {
    Endpoint.Builder old = task("old", "far", "10.9.0.3", SERVING_YES);
    Assignments earlier = assignments.build();
    old.clearServing();
    task("new", "far", "10.9.0.4", SERVING_UNSPECIFIED);

    assertThat(
            TrafficPlanner.fillUnknownServing(assignments.build(), earlier)
                .getDirectory(0)
                .getEndpointsList())
        .extracting(Endpoint::getServing)
        .containsExactly(SERVING_YES, SERVING_NO);
  }

  @Test
  void theKernelTakesOnlyPortsThatTheProxyHoldsAndNeedNotReadItself() {
    task("a", "far", "10.9.0.3", SERVING_YES);
    ListenerStatus.Builder listener =
        ListenerStatus.newBuilder()
            .setService("shop_web")
            .setPort(PublishedPorts.withoutTarget(WEB));

    assertThat(routing(true).layout(List.of(listener.build()), Set.of()).published()).isEmpty();
    assertThat(
            routing(true)
                .layout(List.of(listener.setListening(true).build()), Set.of())
                .published())
        .hasSize(1);
    web.setProxied(true);
    assertThat(routing(true).layout(List.of(listener.build()), Set.of()).published()).isEmpty();
  }

  @Test
  void anIngressPortIsRestrictedOnlyWhileItsListenerHoldsIt() {
    Port port = PublishedPorts.withoutTarget(WEB);
    assignments.addListenersBuilder().setPort(port).addAllowedSources("192.0.2.0/24");
    ListenerStatus.Builder listener = ListenerStatus.newBuilder().setPort(port);

    assertThat(rules(listener.build())).doesNotContain("dport 8080");
    assertThat(rules(listener.clone().setTakeOver(true).build())).contains("\ntcp dport 8080 drop");
    assertThat(rules(listener.setListening(true).build())).contains("\ntcp dport 8080 drop");
  }

  @Test
  void aHostPortIsRestrictedOnlyWhileItsTaskHoldsIt() {
    restrictHostPort(WEB);
    own.put("a", new TrafficPlanner.LocalTask(SERVING_YES, "172.17.0.2"));

    assertThat(rules(ListenerStatus.getDefaultInstance(), "another")).doesNotContain("dport 80");
    assertThat(rules(ListenerStatus.getDefaultInstance(), "a"))
        .contains("\ntcp dport 8080 drop")
        .containsPattern("ip daddr 172.17.0.2 tcp dport 80 .* drop");
  }

  @ParameterizedTest
  @CsvSource({
    "0.0.0.0,    'ip daddr 0.0.0.0/0 ',    true,  false",
    "192.0.2.1,  'ip daddr 192.0.2.1 ',    true,  false",
    "2001:db8::1,'ip6 daddr 2001:db8::1 ', false, true",
    "::,         '',                       true,  true"
  })
  void aPortOnOneAddressIsRestrictedInItsOwnFamily(
      String hostIp, String match, boolean ipv4, boolean ipv6) {
    restrictHostPort(WEB.toBuilder().setHostIp(hostIp).build());

    String rules = rules(ListenerStatus.getDefaultInstance(), "a");

    assertThat(rules).contains("\n" + match + "tcp dport 8080 drop");
    assertThat(rules.contains("8080 ip saddr")).isEqualTo(ipv4);
    assertThat(rules.contains("8080 ip6 saddr")).isEqualTo(ipv6);
  }

  @Test
  void aNodeOutsideTheNetworkGoesThroughTheTasksNode() {
    task("a", "far", "10.9.0.3", SERVING_YES).setNodeAddress("192.0.2.7");

    assertThat(routing(false).proxyBackends(true))
        .containsEntry(
            "a",
            new TaskBackend(
                "shop_web", "192.0.2.7", List.of(WEB.toBuilder().setTarget(8080).build()), 0));
  }

  @Test
  void whatANodeCallsItsAddressStaysOutOfTheRulesUnlessItIsOne() {
    String text = "192.0.2.9 } flush ruleset";
    assignments.addNodes("192.0.2.1").addNodes(text).getNetworksBuilder(0).addPeers(text);

    DesiredKernelNetwork layout = routing(true).layout(List.of(), Set.of());

    assertThat(layout.nodes()).containsExactly("192.0.2.1");
    assertThat(layout.bridges().get(0).peers()).isEmpty();
  }

  @Test
  void aTaskSeesTheNamesOfItsOwnNetworksInAnyCase() {
    task("a", "far", "10.9.0.3", SERVING_YES);
    assignments
        .addDirectoryBuilder()
        .setService("other")
        .addPresencesBuilder()
        .setNetwork("elsewhere")
        .addNames("db")
        .setVirtualIp("10.8.0.2");

    assertThat(lookUp("10.9.0.3", "WEB.net")).contains(List.of("10.9.0.2"));
    assertThat(lookUp("10.9.0.3", "db")).isEmpty();
    assertThat(routing(true).dnsTable().client("10.9.0.99")).isEmpty();
  }

  @Test
  void aTasksOwnStackAnswersBeforeAnotherOnASharedNetwork() {
    web.setStack("shop");
    task("a", "far", "10.9.0.3", SERVING_YES)
        .addLeasesBuilder()
        .setNetwork("own")
        .setAddress("10.8.0.3");
    assignments
        .addNetworksBuilder()
        .setStack("shop")
        .setGateway("10.8.0.1")
        .setSubnet("10.8.0.0/24")
        .getSpecBuilder()
        .setName("own");
    service("shop", "db", "own", "10.8.0.5");
    service("store", "cache", "own", "10.8.0.6");
    service("other", "db", "net", "10.9.0.7").addNames("shop_db").addNames("web").addNames("cache");

    assertThat(lookUp("10.9.0.3", "db")).contains(List.of("10.8.0.5"));
    assertThat(lookUp("10.9.0.3", "shop_db")).contains(List.of("10.8.0.5"));
    assertThat(lookUp("10.9.0.3", "web")).contains(List.of("10.9.0.2"));
    assertThat(lookUp("10.9.0.3", "cache")).contains(List.of("10.8.0.6"));
    assertThat(lookUp("10.9.0.3", "other_db")).contains(List.of("10.9.0.7"));
  }

  @Test
  void aDeployersAliasAnswersOtherStacksOnlyWhileNoOtherServiceHasIt() {
    task("a", "far", "10.9.0.3", SERVING_YES);
    service("early", "db", "net", "10.9.0.5").addYieldingNames("db");
    assertThat(lookUp("10.9.0.3", "db")).contains(List.of("10.9.0.5"));

    service("store", "db", "net", "10.9.0.7");
    assertThat(lookUp("10.9.0.3", "db")).contains(List.of("10.9.0.7"));

    web.setStack("early");
    assertThat(lookUp("10.9.0.3", "db")).contains(List.of("10.9.0.5"));
  }

  @Test
  void otherStacksShareAnAliasButNotAFullName() {
    task("a", "far", "10.9.0.3", SERVING_YES);
    service("blog", "db", "net", "10.9.0.5");
    service("other", "db", "net", "10.9.0.7").addNames("Blog_db");

    assertThat(lookUp("10.9.0.3", "db")).contains(List.of("10.9.0.5", "10.9.0.7"));
    assertThat(lookUp("10.9.0.3", "blog_db")).contains(List.of("10.9.0.5"));
  }

  @Test
  void clientsAreAskedToLeaveATaskOnlyOnceAnotherServes() {
    task("old", "far", "10.9.0.3", SERVING_NO);
    Endpoint.Builder next = task("new", "far", "10.9.0.4", SERVING_NO).setStarting(true);
    task("newer", "far", "10.9.0.5", SERVING_NO).setStarting(true);
    assertThat(routing(true).draining()).isEmpty();

    next.setServing(SERVING_YES).setStarting(false);

    assertThat(routing(true).draining()).containsExactly("10.9.0.3");
  }

  @Test
  void aHostPortRefusesNoOneOnlyWhileItsTaskTakesOverFromSwarm() {
    var task = assignments.addTasksBuilder().setId("a").setTemplateId("web");
    assignments.addTemplatesBuilder().setId("web").addHostPortsBuilder().setPublished(443);
    var none = ListenerStatus.getDefaultInstance();
    assertThat(rules(none)).doesNotContain("sport 443");

    task.setAwaitsHostPorts(true);

    assertThat(rules(none)).containsPattern("tcp sport 443 .*rst.* drop");
  }

  @CanIgnoreReturnValue
  private Endpoint.Builder task(String id, String node, String address, Serving serving) {
    return web.addEndpointsBuilder()
        .setTaskId(id)
        .setNodeId(node)
        .setServing(serving)
        .addRoutes(WEB)
        .addLeases(Lease.newBuilder().setNetwork("net").setAddress(address));
  }

  @CanIgnoreReturnValue
  private NetworkPresence.Builder service(
      String stack, String name, String network, String address) {
    return assignments
        .addDirectoryBuilder()
        .setStack(stack)
        .setService(stack + "_" + name)
        .addPresencesBuilder()
        .setNetwork(network)
        .addNames(stack + "_" + name)
        .addNames(name)
        .setVirtualIp(address);
  }

  private void restrictHostPort(Port port) {
    assignments.addTasksBuilder().setId("a").setTemplateId("web");
    assignments
        .addTemplatesBuilder()
        .setId("web")
        .addRestrictedPortsBuilder()
        .setPort(port)
        .addAllowedSources("192.0.2.0/24")
        .addAllowedSources("2001:db8::/32");
  }

  private String rules(ListenerStatus listener, String... portHolders) {
    DesiredKernelNetwork layout = routing(true).layout(List.of(listener), Set.of(portHolders));
    return NftablesRuleset.of("muster_a", layout, Uplink.UNKNOWN);
  }

  private TrafficPlanner routing(boolean meshes) {
    return new TrafficPlanner(
        "self",
        assignments.build(),
        own,
        new PeerPaths("self", assignments.build(), Map.of()),
        meshes);
  }

  private List<String> behindVirtualIp() {
    return routing(true).layout(List.of(), Set.of()).bridges().get(0).virtualIps().get("10.9.0.2");
  }

  private Optional<List<String>> lookUp(String asker, String name) {
    DnsTable names = routing(true).dnsTable();
    return names.addresses(names.client(asker).orElseThrow(), name, false);
  }
}
