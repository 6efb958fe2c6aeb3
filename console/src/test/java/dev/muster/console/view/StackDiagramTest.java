package dev.muster.console.view;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceProblem;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StackDiagramTest {
  private final Service.Builder db = Service.newBuilder().setName("shop_db").setRunning(1);

  StackDiagramTest() {
    db.addPortsBuilder().setPublished(80);
    db.addPortsBuilder().setPublished(8080);
    var template = db.getSpecBuilder().getTemplateBuilder();
    template.addMountsBuilder().setSource("shop_data");
    template.addNetworksBuilder().setNetwork("shop_back");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          CAUSE_EXITED           | 80 shop_data               | served, served, mounted, no fault
          CAUSE_PORT_IN_USE      | cannot listen on 8080/tcp  | taken, served, mounted, no fault
          CAUSE_PORT_UNAVAILABLE | no privilege               | not open, not open, mounted, no fault
          CAUSE_DATA_ELSEWHERE   | its data is on web2        | served, served, out of reach, no fault
          CAUSE_NODE_DOWN        | web2: its agent is silent  | served, served, node down, no fault
          CAUSE_START_FAILED     | no such user               | served, served, mounted, no fault
          CAUSE_START_FAILED     | cannot mount shop_data     | served, served, not mounted, no fault
          CAUSE_VOLUME_BUSY      | moving shop_data           | served, served, busy, no fault
          CAUSE_PORT_BLOCKED     | a firewall drops 51820/udp | served, served, mounted, blocked
          """)
  void aProblemMarksWhatItConcernsWhileItIsCurrent(Cause cause, String message, String words) {
    var found = ServiceProblem.newBuilder().setService("shop_db");
    found.getProblemBuilder().setCause(cause).setMessage(message);

    assertThat(health(found.build())).isEqualTo("served, served, mounted, no fault");
    assertThat(health(found.setCurrent(true).build())).isEqualTo(words);
  }

  @Test
  void withoutATaskNothingIsServedOrMounted() {
    db.setRunning(0);

    assertThat(health()).isEqualTo("no task, no task, unused, no fault");
  }

  private String health(ServiceProblem... problems) {
    var diagram = new StackDiagram("shop", List.of(db.build()), List.of(problems));
    return String.join(
        ", ",
        Stream.concat(
                diagram.tags().stream().map(tag -> tag.resource().health().word()),
                diagram.rails().stream().map(rail -> rail.health().word()))
            .toList());
  }
}
