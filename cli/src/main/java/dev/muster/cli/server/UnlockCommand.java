package dev.muster.cli.server;

import static dev.muster.cli.CommandException.failure;

import dev.muster.cli.BaseCommand;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "unlock",
    description = {
      "Store the keys in $MUSTER_HOME unencrypted again. Muster must be stopped here.",
      "Use it to do without an unlock key, or to change to another."
    },
    footer = {"  muster ca unlock && muster up --unlock-key-file /mnt/keys/new"})
public final class UnlockCommand extends BaseCommand implements Runnable {
  @Mixin private final UnlockKeyOption option = new UnlockKeyOption();

  @Override
  public void run() {
    try {
      var home = new ServerHome(environment.home());
      if (!home.keys().isLocked()) throw failure(home + " is not locked");
      option.check(home, environment);
      home.lockForWriting("gateway");
      home.lockForWriting("agent");
      home.keys().unlock();
      environment.printErr("The keys in " + home + " are no longer encrypted.");
    } catch (IOException e) {
      throw failure("cannot use " + environment.home() + ": " + e.getMessage());
    }
  }
}
