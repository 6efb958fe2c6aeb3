package dev.muster.rules;

import com.google.protobuf.Timestamp;
import java.time.Duration;
import java.time.Instant;

/** Converts between protobuf's and Java's time types, and formats durations for people. */
public final class ProtoTimes {
  private ProtoTimes() {}

  public static Instant instant(Timestamp time) {
    return Instant.ofEpochSecond(time.getSeconds(), time.getNanos());
  }

  public static Timestamp timestamp(Instant time) {
    return Timestamp.newBuilder()
        .setSeconds(time.getEpochSecond())
        .setNanos(time.getNano())
        .build();
  }

  public static Duration duration(com.google.protobuf.Duration length) {
    return Duration.ofSeconds(length.getSeconds(), length.getNanos());
  }

  public static com.google.protobuf.Duration proto(Duration length) {
    return com.google.protobuf.Duration.newBuilder()
        .setSeconds(length.getSeconds())
        .setNanos(length.getNano())
        .build();
  }

  public static Instant later(Instant one, Instant other) {
    return one.isAfter(other) ? one : other;
  }

  /** As in "1m30s" or "250ms", which {@link Durations#parse} reads back. */
  public static String describe(Duration length) {
    if (length.toMillis() <= 0) return "0s";
    var text = new StringBuilder();
    if (length.toHours() > 0) text.append(length.toHours()).append('h');
    if (length.toMinutesPart() > 0) text.append(length.toMinutesPart()).append('m');
    if (length.toSecondsPart() > 0) text.append(length.toSecondsPart()).append('s');
    if (length.toMillisPart() > 0) text.append(length.toMillisPart()).append("ms");
    return text.toString();
  }
}
