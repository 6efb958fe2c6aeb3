package dev.muster.dockerapi.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.model.ApiException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ListFiltersTest {
  @Test
  void listsAndSetsMeanTheSame() {
    assertThat(parse("{'name':['a','b']}")).isEqualTo(parse("{'name':{'a':true,'b':true}}"));
  }

  @Test
  void anEmptyFilterIsMetByAll() {
    for (String json : List.of("", "null", "{}", "{'name':[]}", "{'name':{}}", "{'name':null}"))
      assertThat(parse(json).matchesExactly("name", "web")).as(json).isTrue();
  }

  @Test
  void oneNameIsEnoughButEveryLabelIsNeeded() {
    ListFilters filters = parse("{'name':['db','we'],'label':['tier','rule=a=b']}");

    assertThat(filters.matchesPrefix("name", "web")).isTrue();
    assertThat(filters.matchesPrefix("name", "cobweb")).isFalse();
    assertThat(filters.labels("label", Map.of("tier", "", "rule", "a=b"))).isTrue();
    assertThat(filters.labels("label", Map.of("tier", "", "rule", "a"))).isFalse();
    assertThat(filters.labels("label", Map.of("rule", "a=b"))).isFalse();
  }

  @Test
  void aPartOfANameCanBeAnchored() {
    assertThat(parse("{'name':['eb']}").matchesPattern("name", "webs")).isTrue();
    assertThat(parse("{'name':['^web$']}").matchesPattern("name", "web")).isTrue();
    assertThat(parse("{'name':['^web$']}").matchesPattern("name", "webs")).isFalse();
  }

  @Test
  void whatIsNoFilterIsRefused() {
    for (String json : List.of("{", "[]", "7", "{'name':'web'}", "{'name':[1]}", "{'size':['1']}"))
      assertThatThrownBy(() -> parse(json), "%s", json)
          .isInstanceOf(ApiException.class)
          .hasMessageContaining("invalid filter");
  }

  private static ListFilters parse(String json) {
    return ListFilters.parse(json.replace('\'', '"'), "name", "label");
  }
}
