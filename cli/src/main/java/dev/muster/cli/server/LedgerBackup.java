package dev.muster.cli.server;

import static dev.muster.cli.CommandException.failure;

import com.google.protobuf.ByteString;
import dev.muster.cli.CommandEnvironment;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.ledger.LedgerOpenException;
import dev.muster.state.ledger.OfflineLedgerEditor;
import dev.muster.store.v1.Backup;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import java.io.IOException;

/** Reads a backup from one manager's own files. That needs no quorum and no running gateway. */
public final class LedgerBackup {
  private LedgerBackup() {}

  /** Throws a {@link CommandException} if the home has no ledger, or a damaged one. */
  public static Backup read(CommandEnvironment environment) throws IOException {
    var home = new ServerHome(environment.home());
    if (!OfflineLedgerEditor.exists(home.ledgerDir()))
      throw failure(home + " has no ledger. Nothing was changed.");
    TlsCredentials authority = home.credentials("ca");
    try {
      return Backup.newBuilder()
          .setLedger(OfflineLedgerEditor.read(home.ledgerDir()).toBuilder().clearOutcomes())
          .setAuthorityCertificate(ByteString.copyFrom(Pem.bytes(authority.certificate())))
          .setAuthorityKey(ByteString.copyFrom(authority.key().getEncoded()))
          .setTime(ProtoTimes.timestamp(environment.now()))
          .setWithoutQuorum(true)
          .build();
    } catch (LedgerOpenException e) {
      throw failure(e.getMessage() + ". Nothing was changed.");
    }
  }
}
