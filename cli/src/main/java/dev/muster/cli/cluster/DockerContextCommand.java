package dev.muster.cli.cluster;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.cli.BaseCommand;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.client.GatewayListFile;
import dev.muster.rules.ObjectNames;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "context",
    description = {
      "Set up a `docker context` that reaches the cluster with this home's credential.",
      "One of that name is brought up to date. It needs the docker client."
    },
    footer = {
      "  muster context && docker context use muster",
      "  MUSTER_HOME=./ada muster context production"
    })
final class DockerContextCommand extends BaseCommand implements Callable<Integer> {
  private static final String DESCRIPTION = "A Muster cluster";

  @Parameters(
      paramLabel = "NAME",
      arity = "0..1",
      description = "The context's name (default: muster).")
  private String name = "muster";

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (!ObjectNames.isValid(name))
      throw usageError("'" + name + "' is not a context's name: " + ObjectNames.RULE);
    Path home = environment.home();
    new GatewayClient(home, environment::printErr).cluster();
    Path tls = home.resolve("tls");
    String credentialName = Files.exists(tls.resolve("user.pem")) ? "user" : "admin";
    String address = URI.create(GatewayListFile.read(home).get(0)).getRawAuthority();

    DockerResult existing =
        runDockerContext(tls, "inspect", "--format", "{{.Metadata.Description}}", name);
    if (existing.succeeded() && !existing.text().equals(DESCRIPTION))
      throw failure("the context " + name + " is not Muster's; give another name");
    // Pass bare file names, because a comma in a path would end the option's value.
    String endpoint =
        "host=tcp://%s,ca=ca.pem,cert=%s.pem,key=%s.key"
            .formatted(address, credentialName, credentialName);
    String action = existing.succeeded() ? "update" : "create";
    DockerResult written =
        runDockerContext(tls, action, "--description", DESCRIPTION, "--docker", endpoint, name);
    if (!written.succeeded())
      throw failure("docker could not write the context: " + written.text());
    environment.printErr(
        "The context %s reaches %s. Switch to it with: docker context use %s"
            .formatted(name, address, name));
    return 0;
  }

  private record DockerResult(boolean succeeded, String text) {}

  private DockerResult runDockerContext(Path folder, String... arguments)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of("docker", "context"));
    command.addAll(List.of(arguments));
    var builder = new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true);
    Path config = environment.dockerConfigFolder().toAbsolutePath();
    builder.environment().put("DOCKER_CONFIG", config.toString());
    Process process;
    try {
      process = builder.start();
    } catch (IOException missing) {
      throw failure("cannot run the docker client: " + missing.getMessage());
    }
    String text = new String(process.getInputStream().readAllBytes(), UTF_8);
    return new DockerResult(process.waitFor() == 0, text.strip());
  }
}
