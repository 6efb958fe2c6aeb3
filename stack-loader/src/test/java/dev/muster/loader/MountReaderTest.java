package dev.muster.loader;

import static dev.muster.loader.InlineStacks.errors;
import static dev.muster.loader.InlineStacks.load;
import static dev.muster.loader.InlineStacks.template;
import static dev.muster.loader.InlineStacks.web;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.TextFormat;
import dev.muster.api.v1.Mount;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MountReaderTest {
  private static final String DECLARED = "volumes: {data: , kept: {external: true}}";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      volumes: [/t/]                     | VOLUME
      volumes: ['data:/t']               | VOLUME source: 'shop_data'
      volumes: ['data:/t:ro,nocopy']     | VOLUME source: 'shop_data' read_only: true volume {no_copy: true}
      volumes: ['kept:/t']               | VOLUME source: 'kept' volume {external: true}
      volumes: ['/s:/a/../t:cached']     | BIND source: '/s' bind {create_host_path: true}
      volumes: ['/s:/t:Z,shared']        | BIND source: '/s' bind {create_host_path: true selinux: 'Z' propagation: 'shared'}
      tmpfs: /t:size=1.5k,mode=1777,ro   | TMPFS read_only: true tmpfs {size_bytes: 1536 mode: 01777}
      """)
  void theShortFormMounts(String line, String mount) throws IOException {
    LoadedStack stack = load(web(line) + DECLARED);

    assertThat(stack.spec().getServices(0).getTemplate().getMountsList())
        .containsExactly(TextFormat.parse("target: '/t' type: MOUNT_TYPE_" + mount, Mount.class));
    assertThat(stack.warnings()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"'', false", "'bind: {selinux: z}', true", "'bind: {create_host_path: no}', false"})
  void theLongFormCreatesAHostPathWhenComposeWould(String options, boolean created) {
    Mount mount =
        template("volumes: [{type: bind, source: /s, target: /t, " + options + "}]").getMounts(0);

    assertThat(mount.getBind().getCreateHostPath()).isEqualTo(created);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      dta:/t                               | did you mean 'data'?
      site/html:/t                         | write './site/html' for a path
      data:t                               | must begin with '/'
      data:/                               | nothing can be mounted at '/'
      /a:/b:ro:z                           | is not SOURCE:TARGET
      C:\\site:/t                          | Windows drive
      C:/site:/t                           | Windows drive
      {type: bind, target: /t}             | 'source' is missing
      {type: tmpfs, source: a, target: /t} | a tmpfs has no source
      """)
  void aWrongMountIsNamed(String entry, String cause) {
    assertThat(errors(web("volumes:", "- " + entry) + DECLARED))
        .singleElement()
        .asString()
        .startsWith("stack.yaml:5: services.web.volumes[0]")
        .contains(cause);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      ['/s:/t:nocopy']                                 | the option 'nocopy' is not supported
      ['/a:/t', '/b:/t/']                              | replaces the mount at /t on line 4
      [{type: volume, target: /t, tmpfs: {size: 1}}]   | the type is not tmpfs
      [{type: tmpfs, target: /t, tmpfs: {mode: 1777}}] | read as a decimal number
      """)
  void aLikelySlipGetsAWarning(String list, String cause) {
    assertThat(load(web("volumes: " + list)).warnings()).singleElement().asString().contains(cause);
  }

  @Test
  void aRelativePathStartsAtTheFirstFileAndATildeAtHome(@TempDir Path folder) throws Exception {
    var project = new StackFolderFixture(folder);
    Path first = project.write("app/stack.yaml", web("volumes: ['./a:/a', '~/b:/b']"));
    Path second = project.write("other/more.yaml", web("volumes: ['../c:/c']"));

    LoadedStack stack =
        StackFolderFixture.load(List.of(first, second), List.of(), Map.of("HOME", "/home/me"));

    assertThat(stack.spec().getServices(0).getTemplate().getMountsList())
        .extracting(Mount::getSource)
        .containsExactly(folder + "/app/a", "/home/me/b", folder + "/c");
  }
}
