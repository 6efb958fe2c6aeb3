package dev.muster.cli.server;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.unreachable;
import static dev.muster.cli.CommandException.usageError;
import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.agent.session.NodeJoinClient;
import dev.muster.cli.client.GatewayListFile;
import dev.muster.protocol.v1.Token;
import dev.muster.trust.JoinTokens;
import dev.muster.trust.Pem;
import dev.muster.trust.Sha256Digests;
import dev.muster.trust.TlsCredentials;
import java.io.IOException;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "join",
    description = {
      "Make this host a worker or a manager of the token's cluster, and run in the foreground.",
      "Later, `muster up` or this same command resumes it. Containers outlive it."
    },
    footer = {
      "  ssh manager muster token | muster join -",
      "  muster join --name web2 --advertise 192.0.2.12 MUSTER1-..."
    })
final class JoinCommand extends UpCommand {
  @Parameters(
      paramLabel = "TOKEN",
      description = "From `muster token` on a manager. With -, it is read from standard input.",
      showDefaultValue = CommandLine.Help.Visibility.NEVER)
  private String tokenText = "";

  @Option(
      names = "--no-start",
      order = 80,
      showDefaultValue = CommandLine.Help.Visibility.NEVER,
      description = "Exit once the host has joined. `muster up` then starts it.")
  private boolean noStart;

  @Override
  boolean startsServices() {
    return !noStart;
  }

  @Override
  void acquireLocks(ServerHome home) throws IOException {
    if (tokenText.equals("-")) tokenText = environment.readSecret("Token: ");
    token();
    super.acquireLocks(home);
  }

  @Override
  void prepare(ServerProcess server, ServerHome home) throws IOException {
    Optional<TlsCredentials> existing =
        home.isMember() ? Optional.of(home.credentials("node")) : Optional.empty();
    Token token = token();
    var files = new JoinFiles(home);
    Stream<String> tokenGateways =
        token.getGatewaysList().stream().map(address -> "https://" + address);
    if (existing.isEmpty()) {
      if (token.getNeedsUnlockKey() && !home.keys().isLocked())
        throw failure(UnlockKeyOption.REQUIRED + ". The token is still unused.");
    } else if (!hasAuthorityOf(token, existing.get())) {
      if (files.hasJoinedWith(token)) return;
      if (!token.getClusterId().equals(existing.get().identity().cluster()))
        throw failure(
            home
                + " belongs to another cluster. Set MUSTER_HOME to another folder. Nothing was changed.");
    } else if (Pem.expiry(existing.get().certificate()).isAfter(environment.now())) {
      // Add the token's gateways: a restored cluster may be at an address that is new to this node.
      addGateways(home, tokenGateways);
      files.markJoined(token);
      if (token.getPermit().getManager() && home.isWorker())
        environment.printErr(
            "warning: this node has joined before, and keeps its role; `muster node promote` changes it");
      return;
    }
    String name = options.agent.name(home);
    try {
      NodeJoinClient joined =
          NodeJoinClient.request(server.vertx(), token, name, existing, files.keysFor(token))
              .toCompletionStage()
              .toCompletableFuture()
              .join();
      String first = token.getGateways(0);
      if (!first.equals(joined.gateway().getAuthority())) {
        environment.printErr(
            "warning: no manager answers at "
                + first
                + ". If the one that did has that address, its networks cannot be reached: restart it with --advertise "
                + joined.gateway().getHost());
      }
      boolean manager = existing.isPresent() && !home.isWorker();
      if (manager) {
        home.saveNodeCredentials(joined.credentials());
        addGateways(home, tokenGateways);
      } else {
        home.initWorker(joined.credentials(), name, Stream.of(joined.gateway().toString()));
      }
      files.markJoined(token);
    } catch (CompletionException e) {
      Throwable cause = requireNonNullElse(e.getCause(), e);
      String message = "cannot join: " + cause.getMessage();
      throw cause instanceof NodeJoinClient.JoinFailedException
          ? failure(message)
          : unreachable(message);
    }
  }

  private static boolean hasAuthorityOf(Token token, TlsCredentials node) {
    // A crash in the middle of a join can leave the new authority beside the old certificate.
    return Pem.isSignedBy(node.certificate(), node.authority())
        && Arrays.equals(
            token.getAuthorityHash().toByteArray(), Sha256Digests.fingerprint(node.authority()));
  }

  private static void addGateways(ServerHome home, Stream<String> urls) throws IOException {
    GatewayListFile.write(
        home.folder(), Stream.concat(GatewayListFile.read(home.folder()).stream(), urls));
  }

  @CanIgnoreReturnValue
  private Token token() {
    try {
      return JoinTokens.decode(tokenText);
    } catch (IllegalArgumentException bad) {
      throw usageError(String.valueOf(bad.getMessage()));
    }
  }
}
