package dev.muster.cli.render;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ObjectArrays;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.Main;
import io.vertx.core.json.JsonObject;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.time.InstantSource;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RenderCommandTest {
  private static final String STACK = "services: {web: {image: \"a\\e\"}}";

  @Test
  void standardInputIsShownAsYamlOrJson() {
    assertThat(render("-f", "-", "--name", "shop"))
        .startsWith("name: shop\nservices:\n  web:\n    image: \"a\\e\"\n");
    assertThat(
            new JsonObject(render("-f", "-", "-p", "shop", "--json"))
                .getJsonObject("services")
                .getJsonObject("web")
                .getString("image"))
        .isEqualTo("a\033");
  }

  private static String render(String... arguments) {
    var out = new ByteArrayOutputStream();
    var in = new ByteArrayInputStream(STACK.getBytes(StandardCharsets.UTF_8));
    var shell =
        new CommandEnvironment(
            Map.of(), in, out, OutputStream.nullOutputStream(), false, InstantSource.system());
    assertThat(Main.run(shell, ObjectArrays.concat("render", arguments))).isZero();
    return out.toString(StandardCharsets.UTF_8);
  }
}
