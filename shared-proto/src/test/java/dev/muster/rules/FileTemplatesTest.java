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
          Map.of("zone", "east", "a", "b"),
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
      a {{- /* a "comment {{}} */ -}} b ; ab
      {{range $k, $v := .Service.Labels}}{{$k}}={{$v}},{{end}} ; a=b,zone=east,
      {{range .Service.Labels}}{{.}}{{$.Task.Slot}}{{else}}none{{end}} ; b2east2
      {{range 0}}a{{else}}none{{end}} ; none
      {{range $i := 9}}{{if eq $i 1}}{{continue}}{{else if gt $i 3}}{{break}}{{end}}{{$i}}{{end}} ; 023
      {{with env "UNSET"}}a{{else with $id := env "ID"}}{{.}}{{$id}}{{else}}c{{end}} ; db2db2
      {{with .Node}}{{.Hostname}} {{(.Platform).OS}}{{end}} {{.Task.ID}} ; one linux tid
      {{$a := "x"}}{{if true}}{{$a = "y"}}{{$a := "z"}}{{$a}}{{end}}{{$a}} ; zy
      {{range $k, $v := .Service.Labels -}}  {{$k}}  {{- end}}{{-3}} ; azone-3
      {{and (env "UNSET") (secret "none")}}{{or 0 false "last"}} ; last
      {{printf "{%s}%%|%03s|%-4s|%.2s|%x" .Task.ID .Task.Slot "é" "naïve" "ab"}} ; {tid}%|002|é   |na|6162
      {{printf "%d|%+d|%05d|%4d|%X|%o|%t|%v" 1 2 -3 4 255 8 true 0x10}} ; 1|+2|-0003|   4|FF|10|true|16
      {{"a\\"\\t\\\\\\u00e9\\x01" | printf "%q"}} ; "a\\"\\t\\\\é\\x01"
      {{print 1 2 "a" 3 true}} {{println "a" 1 | printf "%q"}} ; 1 2a3 true "a 1\\n"
      {{len "é"}} {{len .Service.Labels}} {{slice .Task.Name 0 4}} {{index "a" 0}} ; 2 2 shop 97
      {{lt "10" "9"}} {{le 10 9}} {{ge 2 2}} {{eq .Task.Slot "1" "2"}} ; true false true true
      {{urlquery "a b/é~"}} {{js "<\\"=\\n"}} ; a+b%2F%C3%A9~ \\u003C\\"\\u003D\\u000A
      {{html "<a&>"}} ; '&lt;a&amp;&gt;'
      {{.Service.Labels}} {{.Task}} ; map[a:b zone:east] {tid shop_db.2.tid 2}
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
        "{{range .Service.Name}}{{end}}",
        "{{range .Service.Labels}}{{.Task.ID}}{{end}}",
        "{{if false}}{{$hunter2}}{{end}}",
        "{{if true}}{{$a := 1}}{{end}}{{$a}}",
        "{{if true}}{{else}}{{else}}{{end}}",
        "{{if false}}{{eq .Task.Slot 1}}{{end}}",
        "{{printf \"hunter2 %d\" .Task.Slot}}",
        "{{printf \"%s %s\" \"hunter2\"}}",
        "{{printf \"%#v\" \"hunter2\"}}",
        "{{define \"hunter2\"}}{{end}}",
        "{{\"hunter2\\z\"}}",
        "{{\"hunter2}}",
        "{{1.5}}",
        "{{break}}",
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
  void aValueThatDoesNotFitFailsOnlyItsTaskAndSaysWhere() {
    String text = "a\nb {{slice (secret \"key\") 0 99}}";

    assertThat(FileTemplates.validate(file(text))).isEmpty();
    assertThatThrownBy(() -> expand(text))
        .hasMessage("line 2 of the template, at column 3: the slice is out of range");
  }

  @Test
  void halfACharacterIsNoErrorThatQuotesTheText() {
    assertThat(FileTemplates.validate(file("{{urlquery \"hunter2\\udc00\"}}"))).isEmpty();
  }

  @Test
  void workOutputAndDepthAreBounded() {
    Map.of(
            "{{range 9999}}{{range 9999}}{{end}}{{end}}",
            "too many steps",
            "{{range 9999}}" + "x".repeat(999) + "{{end}}",
            "too large",
            "{{$a := \"x\"}}{{range 99}}{{$a = print $a $a}}{{end}}",
            "too large",
            "{{if 1}}".repeat(9_999),
            "too deeply",
            "{{" + "(".repeat(9_999) + "}}",
            "too long",
            "{{" + "\"\\".repeat(99_999),
            "not closed")
        .forEach(
            (text, error) ->
                assertThat(FileTemplates.validate(file(text)).orElseThrow()).contains(error));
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
    assertThat(FileTemplates.contentSuffix(file("{{or `{}` (secret \"a\")}}")))
        .matches(FileTemplates::readsSecrets);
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
