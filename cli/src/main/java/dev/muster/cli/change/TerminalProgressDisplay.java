package dev.muster.cli.change;

import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.ServiceProgress;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.format.ChangeFormatter;
import dev.muster.cli.format.TerminalEscaper;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Shows progress on a terminal: one line per service, redrawn until its outcome is known.
 */
final class TerminalProgressDisplay implements ProgressDisplay {
  /**
   * Limits the redrawn lines, because the cursor cannot move up to lines that scrolled away.
   */
  private static final int MOST_LINES = 15;

  private static final String LINE_UP = "\033[A";
  private static final String ERASE_BELOW = "\r\033[J";
  // Wrapping is turned off, because a wrapped line would take more rows than a redraw erases.
  private static final String WRAP_OFF = "\033[?7l";
  private static final String WRAP_ON = "\033[?7h";

  private final CommandEnvironment shell;
  private final Set<String> settled = new HashSet<>();
  private List<String> drawn = List.of();

  TerminalProgressDisplay(CommandEnvironment shell) {
    this.shell = shell;
  }

  @Override
  public void show(Progress progress) {
    boolean last = progress.getOutcome() != Outcome.OUTCOME_UNSPECIFIED;
    List<String> lasting = new ArrayList<>();
    List<String> passing = new ArrayList<>();
    for (ServiceProgress service : progress.getServicesList()) {
      String line = ChangeFormatter.of(service);
      if (!last && service.getOutcome() == Outcome.OUTCOME_UNSPECIFIED) passing.add(line);
      else if (settled.add(line)) lasting.add(line);
    }
    int hidden = passing.size() - MOST_LINES;
    if (hidden > 0) {
      passing.subList(MOST_LINES, passing.size()).clear();
      passing.add("and " + hidden + " more");
    }
    redraw(lasting, passing);
  }

  @Override
  public void notice(String text) {
    redraw(List.of(TerminalEscaper.line(text)), drawn);
  }

  private void redraw(List<String> lasting, List<String> passing) {
    var frame = new StringBuilder(LINE_UP.repeat(drawn.size())).append(ERASE_BELOW);
    lasting.forEach(line -> frame.append(line).append('\n'));
    frame.append(WRAP_OFF);
    passing.forEach(line -> frame.append(line).append('\n'));
    shell.draw(frame.append(WRAP_ON).toString());
    drawn = passing;
  }
}
