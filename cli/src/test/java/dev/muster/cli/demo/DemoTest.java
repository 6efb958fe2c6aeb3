package dev.muster.cli.demo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Service;
import java.util.List;
import org.junit.jupiter.api.Test;

class DemoTest {
  @Test
  void aServiceWithoutAStackIsRemovedByItsName() {
    List<Service> services =
        List.of(service("hello", "hello_web"), service("", "alone"), service("hello", "hello_db"));

    assertThat(Demo.removals(services))
        .containsExactly(List.of("rm", "hello"), List.of("rm", "--service", "alone"));
  }

  private static Service service(String stack, String name) {
    return Service.newBuilder().setStack(stack).setName(name).build();
  }
}
