package dev.muster.loader;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Dependency;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PartnerReaderTest {
  @Test
  void aServiceOnAnothersNetworkDependsOnItAndHasNoNetworkOfItsOwn() {
    ServiceSpec web =
        InlineStacks.load(InlineStacks.web("network_mode: service:vpn") + "  vpn: {image: x}")
            .spec()
            .getServices(0);

    assertThat(web.getTemplate().getNetworkOf()).isEqualTo("shop_vpn");
    assertThat(web.getTemplate().getNetworksList()).isEmpty();
    assertThat(web.getDependenciesList()).map(Dependency::getService).containsExactly("shop_vpn");
  }

  @Test
  void mountsAndConfigsArePassedOnThroughAChainButSecretsAreNot() {
    String yaml =
        """
        services:
          backup: {image: x, volumes_from: ['app:ro'], volumes: ['/own:/logs']}
          app: {image: x, volumes_from: [store], volumes: ['/var/log:/logs', /unnamed], tmpfs: /tmp}
          store: {image: x, volumes: ['data:/data'], configs: [site], secrets: [key]}
        volumes: {data: {}}
        configs: {site: {content: a}}
        secrets: {key: {content: b}}
        """;

    TaskTemplate backup = InlineStacks.load(yaml).spec().getServices(0).getTemplate();

    assertThat(backup.getMountsList())
        .map(mount -> mount.getSource() + ":" + mount.getTarget() + ":" + mount.getReadOnly())
        .containsExactly("/own:/logs:false", "shop_data:/data:true");
    assertThat(backup.getFilesList()).map(FileMount::getName).containsExactly("shop_site");
  }

  @Test
  void aTemplatedConfigIsLeftOutWithAWarning() {
    String yaml =
        """
        services:
          backup: {image: x, volumes_from: [app]}
          app: {image: x, configs: [site, login], secrets: [key]}
        configs:
          site: {content: a}
          login: {template_driver: golang, content: '{{secret "key"}}'}
        secrets: {key: {content: b}}
        """;

    LoadedStack stack = InlineStacks.load(yaml);

    assertThat(stack.spec().getServices(0).getTemplate().getFilesList())
        .map(FileMount::getName)
        .containsExactly("shop_site");
    assertThat(stack.warnings()).singleElement().asString().contains("/login is a template");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      volumes_from: [web]                                 | wait for each other
      volumes_from: [container:a]                         | no fixed name
      volumes_from: [vpn:z]                               | 'z'
      volumes_from: [vnp]                                 | is not declared
      volumes_from: [vpn]                                 | is a template
      {image: x, network_mode: service:vpn, ports: [80]}  | publish the ports on that one
      """)
  void whatCannotBeSharedIsOneError(String keys, String cause) {
    String web = keys.startsWith("{") ? keys : "{image: x, " + keys + "}";

    assertThat(
            InlineStacks.errors(
                "services:\n  web: "
                    + web
                    + "\n  vpn: {image: x, volumes: ['/a{{.Task.Slot}}:/a']}"))
        .singleElement()
        .asString()
        .contains(cause);
  }
}
