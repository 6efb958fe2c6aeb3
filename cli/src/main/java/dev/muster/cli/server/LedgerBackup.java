package dev.muster.cli.server;

import static dev.muster.cli.CommandException.failure;

import dev.muster.cli.CommandEnvironment;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.ledger.LedgerOpenException;
import dev.muster.state.ledger.OfflineLedgerEditor;
import dev.muster.store.v1.Backup;
import dev.muster.trust.Keyring;
import java.io.IOException;

/** Reads a backup from one manager's own files. That needs no quorum and no running gateway. */
public final class LedgerBackup {
  private LedgerBackup() {}

  /** Throws a {@link CommandException} if the home has no ledger, or a damaged one. */
  public static Backup read(CommandEnvironment environment, UnlockKeyOption unlockKey)
      throws IOException {
    var home = new ServerHome(environment.home());
    if (!OfflineLedgerEditor.exists(home.ledgerDir()))
      throw failure(home + " has no ledger. Nothing was changed.");
    unlockKey.check(home, environment);
    try {
      return Keyring.read(home.keys())
          .toBackup()
          .setLedger(OfflineLedgerEditor.read(home.ledgerDir()).toBuilder().clearOutcomes())
          .setTime(ProtoTimes.timestamp(environment.now()))
          .setWithoutQuorum(true)
          .build();
    } catch (LedgerOpenException e) {
      throw failure(e.getMessage() + ". Nothing was changed.");
    }
  }
}
