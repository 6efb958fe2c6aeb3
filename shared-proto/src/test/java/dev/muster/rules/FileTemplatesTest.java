package dev.muster.rules;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.api.v1.FileKind.FILE_KIND_SECRET;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.FileKind;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.FileSpec;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FileTemplatesTest {
  private static final PlaceholderExpander.Values VALUES =
      new PlaceholderExpander.Values(
          "sid",
          "shop_db",
          Map.of("a", "b"),
          "tid",
          "shop_db.2.tid",
          "2",
          "nid",
          "one",
          "linux",
          "x86_64");
  private static final Map<FileMount, ByteString> FILES =
      Map.of(
          mount(FILE_KIND_SECRET, "/run/secrets/key"), ByteString.copyFromUtf8("hunter2"),
          mount(FILE_KIND_CONFIG, "/etc/site"), ByteString.copyFromUtf8("{{.Task.ID}}"));

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '\'',
      textBlock =
          """
      {{ secret "key" }} {{secret "/run/secrets/key"}}           ; hunter2 hunter2
      {{ config "/etc/site" }}                                   ; {{.Task.ID}}
      {{ env "ID" }}<{{ env "UNSET" }}>                          ; db2<>
      {{ or (env "UNSET") "fallback" }}                          ; fallback
      {{ "key" | secret | join ":" .Service.Name }}              ; shop_db:hunter2
      {{if and (not (env "UNSET")) (eq .Task.Slot "2")}}a{{end}} ; a
      {{if env "UNSET"}}{{secret "none"}}{{else}}b{{end}}        ; b
      a {{- /* a comment */ -}} b                                ; ab
      """)
  void aTemplateIsFilledInAsInSwarm(String written, String filled) {
    assertThat(FileTemplates.validate(file(written))).isEmpty();
    assertThat(expand(written)).isEqualTo(filled);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{{ hunter2 }}",
        "{{ .hunter2 }}",
        "{{ hunter2",
        "{{ env }}",
        "{{ (env \"hunter2\" }}",
        "{{ env \"a\" \"hunter2\" }}",
        "{{ range .Service.Labels }}{{end}}",
        "{{if env \"hunter2\"}}",
        "{{end}}",
        "{{}}"
      })
  void anErrorGivesItsLineAndNothingOfTheText(String action) {
    assertThat(FileTemplates.validate(file("first\n" + action)).orElseThrow())
        .startsWith("line 2 ")
        .doesNotContain("hunter2");
  }

  @Test
  void aTemplateReadsOnlyItsTasksFilesOfTheRightKind() {
    assertThatThrownBy(() -> expand("{{config \"/run/secrets/key\"}}"))
        .hasMessageContaining("no config");
    assertThatThrownBy(() -> expand("{{secret (secret \"key\")}}"))
        .hasMessageContaining("no secret")
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void onlyATemplateThatCallsSecretMustStayOffTheDisk() {
    assertThat(FileTemplates.contentSuffix(file("{{ \"a\" | secret }}")))
        .matches(FileTemplates::readsSecrets)
        .matches(FileTemplates::isTemplate);
    assertThat(
            FileTemplates.readsSecrets(
                FileTemplates.contentSuffix(file("secret={{env \"A\"}} # secret"))))
        .isFalse();
  }

  private static String expand(String text) {
    return FileTemplates.expand(
            ByteString.copyFromUtf8(text), VALUES, Map.of("ID", "db{{.Task.Slot}}"), FILES)
        .toStringUtf8();
  }

  private static FileSpec file(String text) {
    return FileSpec.newBuilder()
        .setTemplated(true)
        .setContent(ByteString.copyFromUtf8(text))
        .build();
  }

  private static FileMount mount(FileKind kind, String target) {
    return FileMount.newBuilder().setKind(kind).setTarget(target).build();
  }
}
