package dev.muster.cli.change;

import static dev.muster.cli.format.TerminalEscaper.escapeSingleLine;

import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.PullProgress;
import dev.muster.api.v1.ServiceProgress;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.format.ChangeFormatter;
import dev.muster.rules.ProgressText;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Shows the progress of a wait on standard error. */
interface ProgressDisplay {
  static ProgressDisplay create(CommandEnvironment environment) {
    return environment.canRedraw() ? new Redrawn(environment) : new Plain(environment);
  }

  void show(Progress progress);

  /** Shows a message about the wait itself, such as a lost connection. */
  void notice(String text);

  /** Shows progress in logs and pipes, by printing a line whenever a service's status changes. */
  final class Plain implements ProgressDisplay {
    /** How many times a pull's progress is printed, however often its byte count changes. */
    private static final int PULL_STEPS = 10;

    private record Status(String text, long pullStep) {}

    private final CommandEnvironment environment;
    private final Map<String, Status> lastPrinted = new HashMap<>();

    Plain(CommandEnvironment environment) {
      this.environment = environment;
    }

    @Override
    public void show(Progress progress) {
      for (ServiceProgress service : progress.getServicesList()) {
        PullProgress pull = service.getPull();
        long step = pull.getDoneBytes() * PULL_STEPS / Math.max(1, pull.getTotalBytes());
        var status = new Status(ChangeFormatter.of(service.toBuilder().clearPull().build()), step);
        if (!status.equals(lastPrinted.put(ProgressText.subject(service), status)))
          environment.printErr(ChangeFormatter.of(service));
      }
    }

    @Override
    public void notice(String text) {
      environment.printErr(text);
    }
  }

  /** Shows progress on a terminal: one line per service, redrawn until its outcome is known. */
  final class Redrawn implements ProgressDisplay {
    /** Limits the redrawn lines, because the cursor cannot move up to lines that scrolled away. */
    private static final int MAX_LINES = 15;

    private static final String LINE_UP = "\033[A";
    private static final String ERASE_BELOW = "\r\033[J";
    // Wrapping is turned off, because a wrapped line would take more rows than a redraw erases.
    private static final String WRAP_OFF = "\033[?7l";
    private static final String WRAP_ON = "\033[?7h";

    private final CommandEnvironment environment;
    private final Set<String> finishedLines = new HashSet<>();
    private List<String> drawnLines = List.of();

    Redrawn(CommandEnvironment environment) {
      this.environment = environment;
    }

    @Override
    public void show(Progress progress) {
      boolean last = progress.getOutcome() != Outcome.OUTCOME_UNSPECIFIED;
      List<String> permanentLines = new ArrayList<>();
      List<String> liveLines = new ArrayList<>();
      for (ServiceProgress service : progress.getServicesList()) {
        String line = ChangeFormatter.of(service);
        if (!last && service.getOutcome() == Outcome.OUTCOME_UNSPECIFIED) liveLines.add(line);
        else if (finishedLines.add(line)) permanentLines.add(line);
      }
      int hidden = liveLines.size() - MAX_LINES;
      if (hidden > 0) {
        liveLines.subList(MAX_LINES, liveLines.size()).clear();
        liveLines.add("and " + hidden + " more");
      }
      redraw(permanentLines, liveLines);
    }

    @Override
    public void notice(String text) {
      redraw(List.of(escapeSingleLine(text)), drawnLines);
    }

    private void redraw(List<String> permanentLines, List<String> liveLines) {
      var frame = new StringBuilder(LINE_UP.repeat(drawnLines.size())).append(ERASE_BELOW);
      permanentLines.forEach(line -> frame.append(line).append('\n'));
      frame.append(WRAP_OFF);
      liveLines.forEach(line -> frame.append(line).append('\n'));
      environment.writeErr(frame.append(WRAP_ON).toString());
      drawnLines = liveLines;
    }
  }
}
