package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlacementConstraintTest {
  @ParameterizedTest
  @CsvSource({
    "node.role == Manager,manager,true",
    "Node.Labels.SSD==true,true,true",
    "node.labels.ssd != true,'',true",
    "node.labels.ssd==true,'',false",
    "node.platform.arch==aarch64,arm64,true",
    "node.platform.arch!=x86_64,amd64,false",
    "node.ip==10.1.0.0/16,10.1.2.3,true",
    "node.ip==10.1.2.4,10.1.2.3,false"
  })
  void aNodeMeetsItOrNot(String constraint, String actual, boolean met) {
    assertThat(PlacementConstraint.parse(constraint).isSatisfiedBy(actual)).isEqualTo(met);
  }

  @Test
  void aLabelsNameKeepsItsCase() {
    assertThat(PlacementConstraint.parse(" Node.Labels.SSD == a b "))
        .hasToString("node.labels.SSD==a b");
  }

  @ParameterizedTest
  @CsvSource({
    "node.role=manager,is not a constraint",
    "node.role==,is not a constraint",
    "node.name==a,not something that a node has",
    "node.labels.==a,not something that a node has",
    "node.role==master,manager or worker",
    "node.ip==web1,not an IPv4 range"
  })
  void whatNoNodeCouldMeetIsRefused(String constraint, String fault) {
    assertThatThrownBy(() -> PlacementConstraint.parse(constraint)).hasMessageContaining(fault);
  }
}
