package dev.muster.cli.render;

import dev.muster.cli.BaseCommand;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.loader.RenderedComposeFile;
import io.vertx.core.json.JsonObject;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "render",
    description = {
      "Print stack files as Muster reads them: merged, with variables filled in.",
      "It needs no cluster, and shows also what a deploy would ignore or refuse."
    },
    footer = {
      "  muster render -f compose.yaml -f production.yaml",
      "  muster render -f compose.yaml --name shop --json"
    })
final class RenderCommand extends BaseCommand implements Runnable {
  @Mixin private StackFileOptions files = new StackFileOptions();

  @Option(
      names = {"-p", "--name"},
      order = 1,
      paramLabel = "STACK",
      converter = NonBlank.class,
      description =
          "The stack's name (default: COMPOSE_PROJECT_NAME, the files' 'name', or the first file's folder).")
  private @Nullable String name;

  @Option(
      names = "--json",
      order = 2,
      description = "Print JSON, as `docker compose config --format json` does.")
  private boolean json;

  @Override
  public void run() {
    RenderedComposeFile stack = files.render(Optional.ofNullable(name), environment);
    stack.warnings().forEach(warning -> environment.printErr("warning: " + warning));
    environment.print(
        json ? new JsonObject(stack.json()).encodePrettily() : stack.yaml().stripTrailing());
  }
}
