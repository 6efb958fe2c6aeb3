package dev.muster.dockerapi.spec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.store.v1.SwarmNetwork;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ParsedNetworkTest {
  @Test
  void aPlainOverlayBringsNoWarning() {
    ParsedNetwork read =
        read(
            "'IPAM': {'Driver': 'default', 'Config': [{'Subnet': '10.9.0.0/24'}]},"
                + " 'Labels': {'com.docker.stack.namespace': 'shop'}");

    assertThat(read.stack()).isEqualTo("shop");
    assertThat(read.spec().getSubnet()).isEqualTo("10.9.0.0/24");
    assertThat(read.warnings()).isEmpty();
  }

  @Test
  void whatHasNoEffectBringsAWarning() {
    assertThat(read("'Attachable': true").warnings()).singleElement().asString().contains("Attach");
    assertThat(read("'Colour': 'red'").warnings()).singleElement().asString().contains("Colour");
    assertThat(read("'Options': {'mtu': '9'}").warnings()).hasSize(1);
    assertThat(read("'IPAM': {'Config': [{'Subnet': 'fd00::/64'}]}").warnings()).hasSize(1);
  }

  @Test
  void encryptionIsNeverPretended() {
    assertThatThrownBy(() -> read("'Options': {'encrypted': ''}"))
        .hasMessageContaining("does not encrypt");
  }

  private static ParsedNetwork read(String fields) {
    String json = "{'Name': 'back', 'Driver': 'overlay', " + fields + "}";
    List<String> unknown = new ArrayList<>();
    return ParsedNetwork.read(
        DockerJsonReader.read(json.replace('\'', '"'), SwarmNetwork.newBuilder(), unknown::add)
            .build(),
        unknown);
  }
}
