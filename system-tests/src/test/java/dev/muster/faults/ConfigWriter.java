package dev.muster.faults;

import static java.util.Comparator.naturalOrder;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ListFilesResponse;
import dev.muster.api.v1.StoredFile;
import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Rest;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Keeps writing new configs through any gateway and records each outcome, to check later that
 * acknowledged writes exist and refused writes do not.
 */
final class ConfigWriter {
  private record Write(String name, CallOutcome answer, Instant began, Instant ended) {}

  private final List<Write> writes = new CopyOnWriteArrayList<>();
  private final AtomicInteger names = new AtomicInteger();

  void write(Cluster through) {
    String name = "w" + names.incrementAndGet();
    Instant began = Instant.now();
    CommandResult call =
        through
            .rest()
            .curl(
                "/v1/configs/" + name,
                "-X",
                "PUT",
                "--json",
                "{\"content\": \"eA==\"}",
                "--max-time",
                "15")
            .run();
    writes.add(new Write(name, CallOutcome.of(call), began, Instant.now()));
  }

  /** From this moment until a write that began after it was acknowledged. */
  Optional<Duration> pauseAfter(Instant fault) {
    return writes.stream()
        .filter(write -> write.answer() == CallOutcome.ACKNOWLEDGED && write.began().isAfter(fault))
        .map(write -> Duration.between(fault, write.ended()))
        .min(naturalOrder());
  }

  void check(Rest rest) {
    Set<String> stored =
        rest
            .curl("/v1/configs")
            .run()
            .succeeded()
            .json(ListFilesResponse.newBuilder())
            .getFilesList()
            .stream()
            .map(StoredFile::getName)
            .collect(toSet());
    assertThat(named(CallOutcome.ACKNOWLEDGED))
        .as("acknowledged writes")
        .isNotEmpty()
        .allMatch(stored::contains);
    assertThat(named(CallOutcome.REFUSED)).as("refused writes").noneMatch(stored::contains);
  }

  @Override
  public String toString() {
    return "writes: "
        + new TreeMap<>(writes.stream().collect(groupingBy(Write::answer, counting())));
  }

  private List<String> named(CallOutcome answer) {
    return writes.stream().filter(write -> write.answer() == answer).map(Write::name).toList();
  }
}
