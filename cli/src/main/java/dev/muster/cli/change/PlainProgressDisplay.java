package dev.muster.cli.change;

import dev.muster.api.v1.Progress;
import dev.muster.api.v1.PullProgress;
import dev.muster.api.v1.ServiceProgress;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.format.ChangeFormatter;
import java.util.HashMap;
import java.util.Map;

/** Shows progress in logs and pipes, by printing a line whenever a service's status changes. */
final class PlainProgressDisplay implements ProgressDisplay {
  /** How many times a pull's progress is printed, however often its byte count changes. */
  private static final int PULL_STEPS = 10;

  private record Status(String text, long pullStep) {}

  private final CommandEnvironment environment;
  private final Map<String, Status> lastPrinted = new HashMap<>();

  PlainProgressDisplay(CommandEnvironment environment) {
    this.environment = environment;
  }

  @Override
  public void show(Progress progress) {
    for (ServiceProgress service : progress.getServicesList()) {
      PullProgress pull = service.getPull();
      long step = pull.getDoneBytes() * PULL_STEPS / Math.max(1, pull.getTotalBytes());
      var status = new Status(ChangeFormatter.of(service.toBuilder().clearPull().build()), step);
      if (!status.equals(lastPrinted.put(service.getService(), status)))
        environment.printErr(ChangeFormatter.of(service));
    }
  }

  @Override
  public void notice(String text) {
    environment.printErr(text);
  }
}
