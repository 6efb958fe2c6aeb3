package dev.muster.cli.server;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import dev.muster.agent.session.NodeJoinClient;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.GatewayListFile;
import dev.muster.protocol.v1.Token;
import dev.muster.trust.Digests;
import dev.muster.trust.JoinTokens;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "join",
    description = {
      "Make this host a worker or a manager of the token's cluster, and run in the foreground.",
      "Later, `muster up` or this same command resumes it. Containers outlive it."
    },
    footer = {
      "  muster join \"$(ssh manager muster token)\"",
      "  muster join --name web2 --advertise 192.0.2.12 MUSTER1-..."
    })
final class JoinCommand extends ServerCommand {
  @Parameters(
      paramLabel = "TOKEN",
      description = "From `muster token` on a manager.",
      showDefaultValue = CommandLine.Help.Visibility.NEVER)
  private String tokenText = "";

  @Mixin private final NodeRoleSupervisor.Options options = new NodeRoleSupervisor.Options();

  JoinCommand(CommandEnvironment environment) {
    super(environment, 7380);
  }

  @Override
  void acquireLocks(ServerHome home) throws IOException {
    token();
    home.lock("gateway");
    home.lock("agent");
  }

  @Override
  void prepare(ServerProcess server, ServerHome home) throws IOException {
    Optional<TlsCredentials> existing =
        home.isMember() ? Optional.of(home.credentials("node")) : Optional.empty();
    if (existing.isPresent()
        && !token()
            .getAuthorityHash()
            .equals(ByteString.copyFrom(Digests.fingerprint(existing.get().authority())))) {
      throw new CommandException(
          ExitCode.FAILED,
          home
              + " belongs to another cluster. Set MUSTER_HOME to another folder. Nothing was changed.");
    }
    List<String> tokenGateways =
        token().getGatewaysList().stream().map(address -> "https://" + address).toList();
    if (existing
        .filter(node -> Pem.expiry(node.certificate()).isAfter(environment.clock().instant()))
        .isPresent()) {
      // Add the token's gateways: a restored cluster may be at an address that is new to this node.
      GatewayListFile.write(
          home.folder(),
          Stream.concat(GatewayListFile.read(home.folder()).stream(), tokenGateways.stream()));
      if (token().getPermit().getManager() && home.isWorker())
        environment.printErr(
            "warning: this node has joined before, and keeps its role; `muster node promote` changes it");
      return;
    }
    String name = options.agent.name(home);
    try {
      NodeJoinClient joined =
          NodeJoinClient.request(server.vertx(), token(), name, existing)
              .toCompletionStage()
              .toCompletableFuture()
              .join();
      String first = token().getGateways(0);
      if (!first.equals(joined.gateway().getAuthority())) {
        environment.printErr(
            "warning: no manager answers at "
                + first
                + ". If the one that did has that address, its networks cannot be reached: restart it with --advertise "
                + joined.gateway().getHost());
      }
      boolean manager = existing.isPresent() && !home.isWorker();
      if (manager) Pem.write(joined.credentials(), home.tlsDir(), "node");
      else home.initWorker(joined.credentials(), name, Stream.of(joined.gateway().toString()));
    } catch (CompletionException e) {
      Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
      throw new CommandException(
          cause instanceof NodeJoinClient.JoinFailedException
              ? ExitCode.FAILED
              : ExitCode.UNREACHABLE,
          "cannot join: " + cause.getMessage());
    }
  }

  @Override
  String start(ServerProcess server, ServerHome home) throws IOException, InterruptedException {
    return new NodeRoleSupervisor(server, home, environment, options).start();
  }

  @CanIgnoreReturnValue
  private Token token() {
    try {
      return JoinTokens.decode(tokenText);
    } catch (IllegalArgumentException bad) {
      throw new CommandException(ExitCode.USAGE, String.valueOf(bad.getMessage()));
    }
  }
}
