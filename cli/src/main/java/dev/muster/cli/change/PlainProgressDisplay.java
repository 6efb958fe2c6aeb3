package dev.muster.cli.change;

import dev.muster.api.v1.Progress;
import dev.muster.api.v1.PullProgress;
import dev.muster.api.v1.ServiceProgress;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.format.ChangeFormatter;
import java.util.HashMap;
import java.util.Map;

/**
 * Shows progress in logs and pipes, by printing a line whenever a service's status changes.
 */
final class PlainProgressDisplay implements ProgressDisplay {
  /**
   * How many times a pull's progress is printed, however often its byte count changes.
   */
  private static final int PULL_STEPS = 10;

  private record News(String text, long pullStep) {}

  private final CommandEnvironment shell;
  private final Map<String, News> told = new HashMap<>();

  PlainProgressDisplay(CommandEnvironment shell) {
    this.shell = shell;
  }

  @Override
  public void show(Progress progress) {
    for (ServiceProgress service : progress.getServicesList()) {
      PullProgress pull = service.getPull();
      long step = pull.getDoneBytes() * PULL_STEPS / Math.max(1, pull.getTotalBytes());
      var news = new News(ChangeFormatter.of(service.toBuilder().clearPull().build()), step);
      if (!news.equals(told.put(service.getService(), news)))
        shell.tell(ChangeFormatter.of(service));
    }
  }

  @Override
  public void notice(String text) {
    shell.tell(text);
  }
}
