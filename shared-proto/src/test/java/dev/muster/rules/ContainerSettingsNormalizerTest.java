package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.TextFormat;
import dev.muster.api.v1.ContainerSettings;
import java.io.IOException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ContainerSettingsNormalizerTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      cap_add: ['cap_kill', 'CHOWN', 'KILL']           | cap_add: ['CHOWN', 'KILL']
      dns: ['10.0.0.2', '[::1]', '10.0.0.2']           | dns: ['10.0.0.2', '0:0:0:0:0:0:0:1']
      dns_opt: ['ndots:1', 'edns0', 'ndots:2']         | dns_opt: ['edns0', 'ndots:2']
      security_opt: ['label:user:a', 'label=type:b']   | security_opt: ['label=type:b', 'label=user:a']
      security_opt: ['seccomp=builtin', 'seccomp:unconfined'] | security_opt: 'seccomp=unconfined'
      devices {source: '/a' permissions: 'mr'}         | devices {source: '/a' target: '/a' permissions: 'rm'}
      """)
  void aRespellingMakesNoDifference(String given, String normal) throws IOException {
    assertThat(ContainerSettingsNormalizer.normalize(settings(given))).isEqualTo(settings(normal));
    assertThat(ContainerSettingsNormalizer.normalize(settings(normal))).isEqualTo(settings(normal));
    assertThat(ContainerSettingsNormalizer.validate(settings(given))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "working_dir: 'srv'",
        "dns: 'localhost'",
        "cpuset: '0,'",
        "oom_score_adj: 1001",
        "security_opt: 'nonsense=1'",
        "extra_hosts {name: 'a\\nb' address: '::1'}",
        "device_limits {path: '/a'}"
      })
  void aFaultNamesItsField(String given) throws IOException {
    assertThat(ContainerSettingsNormalizer.validate(settings(given)))
        .singleElement()
        .matches(fault -> given.startsWith(fault.field()));
  }

  private static ContainerSettings settings(String text) throws IOException {
    return TextFormat.parse(text, ContainerSettings.class);
  }
}
