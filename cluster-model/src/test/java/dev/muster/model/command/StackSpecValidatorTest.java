package dev.muster.model.command;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.TextFormat;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.model.ApiException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StackSpecValidatorTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          name: 'web'                                              | must begin with 'shop_'
          replicas: 50001                                          | more than 50000 replicas
          ports {target: 0}                                        | numbers go from 1 to 65535
          ports {target: 80 published: 90 published_end: 89}       | the range is empty
          ports {target: 80 host_ip: 'example.org'}                | host_ip is not an address
          ports {target: 80 host_ip: ':::::'}                      | host_ip is not an address
          ports {target: 80 host_ip: '1:2'}                        | host_ip is not an address
          ports {target: 1 published: 9} ports {target: 2 published: 9} | '9/tcp' is given twice
          update_policy {max_failure_ratio: nan}                   | from 0 to 1
          update_policy {delay {seconds: -1}}                      | delay is negative
          update_policy {order: 9}                                 | order has the unknown value 9
          labels {key: 'muster.cluster'}                           | is reserved for Muster
          labels {key: 'muster.canary' value: '0'}                 | is a number of replicas
          labels {key: 'muster.canary' value: '101%'}              | is a number of replicas
          labels {key: 'muster.canary' value: '1'} mode: 3         | is not for a job
          labels {key: 'muster.promote-after' value: '1m'}         | needs the label muster.canary
          labels {key: 'muster.drain' value: 'soon'}               | is not a duration
          ports {target: 80} labels {key: 'muster.allow-from'}     | '' is not an IP address
          labels {key: 'muster.allow-from' value: '::1/129'}       | is not an IP address
          labels {key: 'muster.allow-from' value: '::1 accept'}    | is not an IP address
          labels {key: 'muster.allow-from' value: '192.0.2.7/8'}   | is not the start of a range
          labels {key: 'muster.allow-from' value: '::1'}           | matches no port
          ports {target: 80 published: 81} labels {key: 'muster.allow-from.80' value: '::1'} | matches no port
          ports {target: 80} template {labels {key: 'muster.allow-from' value: '::1'}} | belongs under deploy.labels
          ports {target: 80 mode: PUBLISH_MODE_HOST} labels {key: 'muster.allow-from' value: '::1'} | needs a published number
          template {environment {key: 'A=B'}}                      | is not a variable's name
          template {command {values: 'a\\0b'}}                     | holds a NUL character
          template {mounts {type: MOUNT_TYPE_BIND source: 'x' target: '/x'}} | must be an absolute path
          template {mounts {type: MOUNT_TYPE_BIND source: '/x' target: '/x' bind {propagation: 'Z'}}} | 'Z' is not a propagation
          template {mounts {type: MOUNT_TYPE_BIND source: '/x' target: '/x' bind {selinux: 'z,rw'}}} | selinux is z or Z
          template {mounts {type: MOUNT_TYPE_TMPFS target: '/x' tmpfs {options: 'exec,bind'}}} | not an option of a tmpfs
          template {mounts {type: MOUNT_TYPE_VOLUME source: 'data' target: '/x' volume {labels {key: 'muster.tombstone'}}}} | is Muster's own
          template {networks {network: 'other'}}                   | neither external nor among
          template {health_check {test: 'CMD'}}                    | a health check's test
          """)
  void whatNoEngineCouldRunIsRefusedWithItsService(String fields, String fault) {
    assertThatThrownBy(() -> StackSpecValidator.validate("shop", stack(fields)))
        .isInstanceOf(ApiException.class)
        .hasMessageContaining("service '")
        .hasMessageContaining(fault);
  }

  @Test
  void allFaultsComeAtOnce() {
    assertThatThrownBy(() -> StackSpecValidator.validate("shop", stack("replicas: 50001 ports {}")))
        .hasMessageContainingAll("replicas", "numbers go from");
  }

  @Test
  void anImageAloneWillDo() {
    assertThatCode(() -> StackSpecValidator.validate("shop", stack(""))).doesNotThrowAnyException();
  }

  private static StackSpec stack(String fields) throws TextFormat.ParseException {
    ServiceSpec.Builder service = ServiceSpec.newBuilder().setName("shop_web");
    service.getTemplateBuilder().setImage("web:1");
    return StackSpec.newBuilder()
        .addServices(service.mergeFrom(TextFormat.parse(fields, ServiceSpec.class)))
        .build();
  }
}
