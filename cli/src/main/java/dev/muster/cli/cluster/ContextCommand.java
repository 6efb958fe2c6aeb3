package dev.muster.cli.cluster;

import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.GetClusterRequest;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.GatewayClient;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ResourceNames;
import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "context",
    sortOptions = false,
    footerHeading = "%nExamples:%n",
    description = {
      "Set up a `docker context` that reaches the cluster with this home's credential.",
      "One of that name is brought up to date. It needs the docker client."
    },
    footer = {
      "  muster context && docker context use muster",
      "  MUSTER_HOME=./ada muster context production"
    })
final class ContextCommand implements Callable<Integer> {
  private static final String DESCRIPTION = "A Muster cluster";

  private final CommandEnvironment environment;

  @Parameters(
      paramLabel = "NAME",
      arity = "0..1",
      description = "The context's name (default: muster).")
  private String name = "muster";

  ContextCommand(CommandEnvironment environment) {
    this.environment = environment;
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (!ResourceNames.isValid(name))
      throw new CommandException(
          ExitCode.USAGE, "'" + name + "' is not a context's name: " + ResourceNames.RULE);
    Path home = environment.folder("MUSTER_HOME", ".muster");
    new GatewayClient(home, environment::printErr)
        .call(
            ApiRoute.GET_CLUSTER,
            GetClusterRequest.getDefaultInstance(),
            Cluster.getDefaultInstance());
    Path tls = home.resolve("tls");
    String credentialName = Files.exists(tls.resolve("user.pem")) ? "user" : "admin";
    String address =
        URI.create(Files.readString(home.resolve("gateways")).strip().split("\\s+", 2)[0])
            .getRawAuthority();

    DockerResult existing =
        runDockerContext(tls, "inspect", "--format", "{{.Metadata.Description}}", name);
    if (existing.succeeded() && !existing.text().equals(DESCRIPTION))
      throw new CommandException(
          ExitCode.FAILED, "the context " + name + " is not Muster's; give another name");
    // Pass bare file names, because a comma in a path would end the option's value.
    DockerResult written =
        runDockerContext(
            tls,
            existing.succeeded() ? "update" : "create",
            "--description",
            DESCRIPTION,
            "--docker",
            "host=tcp://%s,ca=ca.pem,cert=%s.pem,key=%s.key"
                .formatted(address, credentialName, credentialName),
            name);
    if (!written.succeeded())
      throw new CommandException(
          ExitCode.FAILED, "docker could not write the context: " + written.text());
    environment.printErr(
        "The context "
            + name
            + " reaches "
            + address
            + ". Switch to it with: docker context use "
            + name);
    return 0;
  }

  private record DockerResult(boolean succeeded, String text) {}

  private DockerResult runDockerContext(Path folder, String... arguments)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of("docker", "context"));
    command.addAll(List.of(arguments));
    var builder = new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true);
    builder
        .environment()
        .put(
            "DOCKER_CONFIG",
            environment.folder("DOCKER_CONFIG", ".docker").toAbsolutePath().toString());
    Process process;
    try {
      process = builder.start();
    } catch (IOException missing) {
      throw new CommandException(
          ExitCode.FAILED, "cannot run the docker client: " + missing.getMessage());
    }
    String text = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    return new DockerResult(process.waitFor() == 0, text.strip());
  }
}
