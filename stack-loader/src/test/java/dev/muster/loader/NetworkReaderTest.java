package dev.muster.loader;

import static dev.muster.loader.InlineStacks.errors;
import static dev.muster.loader.InlineStacks.load;
import static dev.muster.loader.InlineStacks.web;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NetworkReaderTest {
  @Test
  void aStackOwnsOnlyTheNetworksThatItUsesAndThatAreNotExternal() {
    StackSpec spec =
        load(web("networks: [back, edge]") + "networks: {back: , idle: , edge: {external: true}}")
            .spec();

    assertThat(spec.getNetworksList())
        .extracting(NetworkSpec::getName)
        .containsExactly("shop_back");
    assertThat(spec.getServices(0).getTemplate().getNetworksList())
        .extracting(NetworkAttachment::getNetwork)
        .containsExactly("shop_back", "edge");
  }

  @Test
  void theDefaultNetworkCanBeConfigured() {
    assertThat(
            load(web() + "networks: {default: {name: inner, internal: true}}")
                .spec()
                .getNetworksList())
        .containsExactly(NetworkSpec.newBuilder().setName("inner").setInternal(true).build());
  }

  @ParameterizedTest
  @CsvSource({"\"\", true", "true, true", "false, false"})
  void aNetworkMayAskForEncryption(String value, boolean encrypted) {
    var stack = load(web() + "networks: {default: {driver_opts: {encrypted: " + value + "}}}");

    assertThat(stack.spec().getNetworks(0).getEncrypted()).isEqualTo(encrypted);
    assertThat(stack.warnings()).isEmpty();
  }

  @Test
  void settingsOfAnExternalNetworkGetAWarning() {
    assertThat(load(web() + "networks: {default: {external: true, internal: true}}").warnings())
        .containsExactly(
            "stack.yaml:4: networks.default.internal: ignored, as what is external is never created");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      {bakc: }                                       | did you mean 'bakc'?
      {back: {driver: macvlan}}                      | 'macvlan' is not supported
      {back: {name: a, external: {name: b}}}         | 'name' and 'external.name' differ
      {back: {name: n}, b: {name: n, internal: yes}} | another network is also named 'n'
      {back: {ipam: {config: [{gateway: 10.1.0.1}]}}} | needs a subnet
      {back: {ipam: {config: [{subnet: 10.1.0.0/24, gateway: 10.2.0.1}]}}}     | not a host's address in 10.1.0.0/24
      {back: {ipam: {config: [{subnet: 10.1.0.0/24, ip_range: 10.1.0.0/16}]}}} | not inside 10.1.0.0/24
      {back: {name: a b}}                            | cannot be a network's name
      """)
  void aNetworkThatCannotBeHadIsOneError(String networks, String cause) {
    assertThat(errors(web("networks: [back]") + "networks: " + networks))
        .singleElement()
        .asString()
        .contains(cause);
  }

  @ParameterizedTest
  @ValueSource(strings = {"service:vpn", "container:vpn"})
  void aServiceThatMustBeConfinedIsNotPutOnAnOpenNetwork(String mode) {
    assertThat(errors(web("network_mode: " + mode)))
        .singleElement()
        .asString()
        .contains("network_mode: ", "vpn");
  }

  @ParameterizedTest
  @ValueSource(strings = {"host", "none"})
  void aServiceOffTheNetworksPublishesNothing(String mode) {
    LoadedStack stack = load(web("network_mode: " + mode, "ports: ['80:80']"));
    ServiceSpec web = stack.spec().getServices(0);

    assertThat(web.getTemplate().getNetworksList())
        .containsExactly(NetworkAttachment.newBuilder().setNetwork(mode).setExternal(true).build());
    assertThat(web.getPortsList()).isEmpty();
    assertThat(stack.spec().getNetworksList()).isEmpty();
    assertThat(stack.warnings()).singleElement().asString().contains(":5: services.web.ports");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      {}                                        | needs the network's subnet
      {ipam: {config: [{subnet: 10.2.0.0/24}]}} | not a host's address in 10.2.0.0/24
      """)
  void aFixedAddressMustLieInItsNetwork(String network, String cause) {
    assertThat(errors(web("networks: {n: {ipv4_address: 10.1.0.5}}") + "networks:\n n: " + network))
        .singleElement()
        .asString()
        .contains(cause);
  }
}
