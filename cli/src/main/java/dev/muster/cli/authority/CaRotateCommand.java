package dev.muster.cli.authority;

import static dev.muster.api.v1.HolderKind.HOLDER_KIND_CREDENTIAL;
import static dev.muster.api.v1.HolderKind.HOLDER_KIND_MANAGER;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_RENEWING;
import static dev.muster.api.v1.RotationStage.ROTATION_STAGE_UNSPECIFIED;
import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.muster.api.v1.Authority;
import dev.muster.api.v1.CertificateHolder;
import dev.muster.api.v1.RotateAuthorityRequest;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.access.CredentialRenewer;
import dev.muster.cli.client.ArgumentConverters.Timeout;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.client.ClientConfig;
import dev.muster.cli.client.CredentialVariable;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.client.StreamReconnector;
import dev.muster.rest.ApiRoute;
import dev.muster.trust.CertificateAuthority;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "rotate",
    description = {
      "Replace the authority and the sealing key while the cluster serves, or follow the rotation that is under way.",
      "It finishes by itself once every manager, node and credential has renewed. Until then the old authority works."
    },
    footer = {"  muster ca rotate", "  muster ca rotate --force"})
final class CaRotateCommand extends BaseClientCommand {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(250);
  private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(10);

  @Option(
      names = "--force",
      description =
          "Finish the rotation without those who have yet to renew: demote their managers, lock out their nodes and revoke their credentials.")
  private boolean force;

  @Option(
      names = {"-d", "--detach"},
      description = "Return once the rotation has started.")
  private boolean detach;

  @Option(
      names = "--timeout",
      paramLabel = "DURATION",
      converter = Timeout.class,
      description = "Stop waiting after this long (default: 10m).")
  private @Nullable Duration timeout;

  private Authority status = Authority.getDefaultInstance();
  private boolean renewedOwn;

  @Override
  protected void execute() {
    if (detach && timeout != null)
      throw usageError("--timeout limits a wait, and --detach does not wait");
    // Without warnings: they would ask for the renewal that this command makes.
    var gateway = new GatewayClient(environment, warning -> {});
    if (CredentialVariable.isSet(environment))
      throw failure(
          "a rotation has to rewrite its caller's credential, and cannot in MUSTER_CREDENTIAL. Run this on a manager, or with a credential's folder. Nothing was changed.");
    String caller = ClientConfig.read(environment).credentials().identity().name();
    boolean builtIn = caller.equals(CertificateAuthority.BUILT_IN_ADMIN);
    if (builtIn && !Files.exists(environment.clientHome().resolve("tls/ca.key")))
      throw failure(
          "this copy of the credential 'admin' cannot be renewed, so the rotation would lock it out. Run this on a manager, or with a credential from `muster access create`. Nothing was changed.");
    var request = RotateAuthorityRequest.newBuilder().setForce(force).build();
    status = gateway.call(ApiRoute.ROTATE_AUTHORITY, request, Authority.getDefaultInstance());
    if (!detach) follow(gateway, caller, builtIn);
    print(status, AuthorityFormatter::of);
    if (!detach && !isDone()) throw new CommandException(ExitCode.UNKNOWN, whatIsLeft());
  }

  private void follow(GatewayClient gateway, String caller, boolean builtIn) {
    Instant deadline = environment.now().plus(timeout == null ? DEFAULT_TIMEOUT : timeout);
    var reconnector =
        new StreamReconnector(environment, StreamReconnector.DEFAULT_TIMEOUT, notice -> {});
    var renewer = new CredentialRenewer(environment);
    environment.printErr(AuthorityFormatter.describe(status.getStage()));
    do {
      Uninterruptibles.sleepUninterruptibly(POLL_INTERVAL);
      reconnector.run(
          () -> {
            poll(gateway);
            if (status.getStage() != ROTATION_STAGE_RENEWING || builtIn || renewedOwn) return;
            var unused = renewer.renew();
            renewedOwn = true;
          });
      reconnector.onMessage();
    } while (!isDone() && !needsSomeone(caller) && environment.now().isBefore(deadline));
    if (status.getStage() != ROTATION_STAGE_UNSPECIFIED) return;
    if (builtIn) renewer.refreshDockerContexts();
    else reconnector.run(renewer::renew);
  }

  private void poll(GatewayClient gateway) {
    Authority latest = gateway.get(ApiRoute.GET_AUTHORITY, Authority.getDefaultInstance());
    // A stale answer may be from before the rotation began.
    if (!latest.getStale().isEmpty()) return;
    if (latest.getStage() != status.getStage() && latest.getStage() != ROTATION_STAGE_UNSPECIFIED)
      environment.printErr(AuthorityFormatter.describe(latest.getStage()));
    status = latest;
  }

  private boolean isDone() {
    return status.getStage() == ROTATION_STAGE_UNSPECIFIED && status.getPendingCount() == 0;
  }

  /** Whether waiting longer cannot help. */
  private boolean needsSomeone(String caller) {
    List<CertificateHolder> pending = status.getPendingList();
    if (pending.isEmpty() || (force && status.getStage() != ROTATION_STAGE_UNSPECIFIED))
      return false;
    if (pending.stream().anyMatch(it -> it.getKind() == HOLDER_KIND_MANAGER && it.getNeedsAction()))
      return true;
    return pending.stream()
        .allMatch(
            it ->
                it.getNeedsAction()
                    && !(it.getKind() == HOLDER_KIND_CREDENTIAL && it.getName().equals(caller)));
  }

  private String whatIsLeft() {
    if (status.getStage() == ROTATION_STAGE_UNSPECIFIED)
      return "the rotation is over, but a manager that has not heard so still trusts the old authority.";
    return "the rotation is not finished, and the old authority still works. It finishes by itself once all have renewed: see `muster ca status`.\nTo finish without them, run `muster ca rotate --force`.";
  }
}
