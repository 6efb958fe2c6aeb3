package dev.muster.loader;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.function.Executable;

/** Loads small stacks named "shop" from text. */
final class InlineStacks {
  private InlineStacks() {}

  /** A file with the one service "web", whose given lines begin on line 4. */
  static String web(String... lines) {
    return "services:\n  web:\n    image: web\n" + String.join("\n", lines).indent(4);
  }

  static LoadedStack load(String yaml) {
    return assertDoesNotThrow(() -> StackLoader.fromText("shop", yaml, Map.of()));
  }

  static ServiceSpec service(String... lines) {
    return load(web(lines)).spec().getServices(0);
  }

  static TaskTemplate template(String... lines) {
    return service(lines).getTemplate();
  }

  static List<String> errors(String yaml) {
    return errors(() -> StackLoader.fromText("shop", yaml, Map.of()));
  }

  static List<String> errors(Executable load) {
    return assertThrows(LoadException.class, load).getMessage().lines().toList();
  }
}
