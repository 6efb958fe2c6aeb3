package dev.muster.loader;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class DependencyReaderTest {
  @Test
  void aCycleIsRefusedWithItsLines() {
    String yaml =
        """
        services:
          a: {image: x, depends_on: [b]}
          b: {image: x, links: [c]}
          c: {image: x, depends_on: [a]}
        """;

    assertThat(InlineStacks.errors(yaml))
        .containsExactly(
            "stack.yaml:2: services.a.depends_on.b: services wait for each other:"
                + " a -> b (line 2) -> c (line 3) -> a (line 4)");
  }

  @Test
  void anUnknownServiceGetsASuggestion() {
    assertThat(InlineStacks.errors(InlineStacks.web("depends_on: [cahce]") + "  cache: {image: x}"))
        .singleElement()
        .asString()
        .startsWith("stack.yaml:4: ")
        .endsWith("did you mean 'cache'?");
  }

  @Test
  void onlyAnOptionalServiceMayBeLeftOut() {
    String tools = "  tools: {image: x, profiles: [dev]}";

    assertThat(InlineStacks.errors(InlineStacks.web("depends_on: [tools]") + tools))
        .singleElement()
        .asString()
        .contains("'tools' is left out");
    LoadedStack stack =
        InlineStacks.load(InlineStacks.web("depends_on: {tools: {required: false}}") + tools);
    assertThat(stack.spec().getServices(0).getDependenciesList()).isEmpty();
  }
}
