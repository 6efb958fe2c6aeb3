package dev.muster.simulation;

import com.google.protobuf.MessageOrBuilder;
import com.google.protobuf.TextFormat;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.Write;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Consumer;

/**
 * Records a run's events. They are always counted, but formatted only when a trace was requested.
 */
final class SimTrace {
  private final SimClock time;
  private final Optional<Consumer<String>> reader;
  private final Map<String, Long> counts = new HashMap<>();

  SimTrace(SimClock time, Optional<Consumer<String>> reader) {
    this.time = time;
    this.reader = reader;
  }

  void note(String who, String what, Object... details) {
    counts.merge(what, 1L, Long::sum);
    if (reader.isEmpty()) return;
    var line = new StringJoiner(" ");
    line.add(String.format(Locale.ROOT, "%8.3f %s: %s", time.millis() / 1000.0, who, what));
    for (Object detail : details) line.add(text(detail));
    reader.get().accept(line.toString().replace('\n', ' '));
  }

  /** How often each thing has happened. */
  Map<String, Long> counts() {
    return counts;
  }

  private static String text(Object detail) {
    // A sealed content has a nonce that the seed does not decide.
    if (detail instanceof Write write && RecordKind.CONTENT.matches(write.getKey()))
      return text(write.getKey());
    // Nor does it decide the authorities' fingerprints.
    if (detail instanceof Write write && RecordKind.AUTHORITY.matches(write.getKey()))
      return write.getEntry().getAuthority().getStage().toString();
    return detail instanceof MessageOrBuilder message
        ? TextFormat.printer().emittingSingleLine(true).printToString(message)
        : detail.toString();
  }
}
