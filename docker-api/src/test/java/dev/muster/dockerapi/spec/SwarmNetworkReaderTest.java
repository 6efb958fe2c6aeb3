package dev.muster.dockerapi.spec;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.NetworkSpec;
import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.store.v1.SwarmNetwork;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class SwarmNetworkReaderTest {
  @Test
  void aPlainOverlayBringsNoWarning() {
    String fields =
        "'IPAM': {'Driver': 'default', 'Config': [{'Subnet': '10.9.0.0/24'}]},"
            + " 'Labels': {'com.docker.stack.namespace': 'shop'}";
    SwarmNetwork sent = parse(fields, new ArrayList<>());

    assertThat(SwarmSpecReader.stack(sent.getLabelsMap())).isEqualTo("shop");
    assertThat(SwarmNetworkReader.read(sent).getSubnet()).isEqualTo("10.9.0.0/24");
    assertThat(warnings(fields)).isEmpty();
  }

  @Test
  void whatHasNoEffectBringsAWarning() {

    assertThat(warnings("'Colour': 'red'")).singleElement().asString().contains("Colour");
    assertThat(warnings("'Options': {'mtu': '9'}")).hasSize(1);
    assertThat(warnings("'IPAM': {'Config': [{'Subnet': 'fd00::/64'}]}")).hasSize(1);
  }

  @Test
  void aNetworkMayAskForEncryption() {
    String option = "'Options': {'encrypted': ''}";

    assertThat(SwarmNetworkReader.read(parse(option, List.of())).getEncrypted()).isTrue();
    assertThat(warnings(option)).isEmpty();
  }

  private static List<String> warnings(String fields) {
    List<String> unknown = new ArrayList<>();
    SwarmNetwork sent = parse(fields, unknown);
    assertThat(SwarmNetworkReader.read(sent).getName()).isEqualTo("back");
    return SwarmNetworkReader.warnings(sent, unknown);
  }

  private static SwarmNetwork parse(String fields, List<String> unknown) {
    String json = "{'Name': 'back', 'Driver': 'overlay', " + fields + "}";
    return DockerJsonReader.read(json.replace('\'', '"'), SwarmNetwork.newBuilder(), unknown::add)
        .build();
  }

  @Test
  void aSubnetsGatewayAndRangeAreRead() {
    String ipam =
        "'IPAM': {'Config': [{'Subnet': '10.9.0.0/24', 'Gateway': '10.9.0.9', 'IPRange': '10.9.0.0/25'}]}";
    NetworkSpec spec = SwarmNetworkReader.read(parse(ipam, List.of()));

    assertThat(spec.getGateway()).isEqualTo("10.9.0.9");
    assertThat(spec.getIpRange()).isEqualTo("10.9.0.0/25");
    assertThat(warnings(ipam)).isEmpty();
  }
}
