package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.TextFormat;
import dev.muster.api.v1.TaskTemplate;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PlaceholderExpanderTest {
  private static final PlaceholderExpander.Values VALUES =
      new PlaceholderExpander.Values(
          "sid",
          "shop_db",
          Map.of("a.b", "dotted", "c", "{{.Task.ID}}"),
          "tid",
          "shop_db.2.tid",
          "2",
          "nid",
          "one",
          "linux",
          "x86_64");

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '\'',
      textBlock =
          """
      {{.Service.Name}}-{{ .Task.Slot }}@{{.Node.Hostname}} | shop_db-2@one
      a {{- .Node.Platform.OS -}}  b                        | alinuxb
      {{index .Service.Labels "a.b"}}                       | dotted
      {{if eq .Task.Slot "1"}}a{{else if ne .Node.ID "x"}}b{{else}}c{{end}} | b
      {{if .Service.Labels.no}}{{if .Task.ID}}a{{else}}b{{end}}{{end}}c     | c
      {{.Service.Labels.c}}                                 | {{.Task.ID}}
      <{{.Service.Labels.none}}>                            | <>
      {{"{{"}}.Task.ID}} {{`{{.Node.ID}}`}}                 | {{.Task.ID}} {{.Node.ID}}
      {{printf "{%02s}" .Task.Slot}} {{ other "{{.Task.ID}}" }} | {02} {{ other "tid" }}
      {{$slot := .Task.Slot}}{{$slot}} {{$other}}           | 2 {{$other}}
      {{with .Node.Hostname}}{{.}}{{end}} {{.}}             | one {{.}}
      {"a":{{{.Task.Slot}}}}                                | {"a":{2}}
      {{ normalize .Name }} {{.Data.Node.Id}} {{            | {{ normalize .Name }} {{.Data.Node.Id}} {{
      """)
  void textIsFilledInAsInSwarm(String written, String filled) {
    TaskTemplate task = TaskTemplate.newBuilder().putEnvironment("A", written).build();

    assertThat(PlaceholderExpander.expand(task, VALUES).getEnvironmentMap())
        .containsEntry("A", filled);
  }

  @Test
  void onlySwarmsPlacesAreFilledIn() throws IOException {
    String task =
        """
        command {values: '{{.Task.Slot}}'} labels {key: 'a' value: '{{.Task.Slot}}'}
        container {hostname: 'X' log_options {key: 'tag' value: '{{.Task.Slot}}'}}
        mounts {source: 'X' target: '/X' volume {labels {key: 'a' value: 'X'} driver_options {key: 'b' value: 'X'}}}
        """;

    assertThat(
            PlaceholderExpander.expand(
                TextFormat.parse(task.replace("X", "{{.Task.Slot}}"), TaskTemplate.class), VALUES))
        .isEqualTo(TextFormat.parse(task.replace("X", "2"), TaskTemplate.class));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{{.Node.Labels.zone}}",
        "{{range or (len .Task.ID) 19000}}{{end}}",
        "{{if eq .Task.Slot \"1\"}}{{.Task.Nmae}}{{end}}"
      })
  void whatCannotBeFilledInIsAFault(String text) {
    assertThat(
            PlaceholderExpander.errors(TaskTemplate.newBuilder().putEnvironment("A", text).build()))
        .singleElement()
        .asString()
        .contains("cannot be filled in");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{{and (eq .Task.Slot \"1\") \"other\"}}",
        "{{$a := .Task.Slot}}{{$a}}",
        "{{range .Service.Labels}}{{.}}{{end}}",
        "{{.Service.Labels}}",
        "{{$.Service.Labels.none}}",
        "{{(or .Service.Labels).none}}"
      })
  void aPreviewDoesNotGuessWhatACallGives(String call) {

    assertThat(PlaceholderExpander.preview("{{.Service.Name}}" + call, "web", Map.of()))
        .isEqualTo("web" + call);
  }
}
