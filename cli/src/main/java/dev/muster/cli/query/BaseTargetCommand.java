package dev.muster.cli.query;

import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import picocli.CommandLine.Parameters;

/** The base of the commands that read about the cluster, or about one part of it. */
abstract class BaseTargetCommand extends BaseClientCommand {
  @Parameters(
      arity = "0..1",
      paramLabel = "TARGET",
      converter = NonBlank.class,
      description = "A stack, service or task (default: the whole cluster).")
  String target = "";
}
