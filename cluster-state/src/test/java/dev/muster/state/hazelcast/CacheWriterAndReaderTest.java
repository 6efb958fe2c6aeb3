package dev.muster.state.hazelcast;

import static dev.muster.model.SampleRecords.LOOPBACK;
import static dev.muster.model.SampleRecords.MANAGER;
import static dev.muster.model.SampleRecords.batch;
import static dev.muster.model.SampleRecords.delete;
import static dev.muster.model.SampleRecords.login;
import static dev.muster.model.SampleRecords.put;
import static dev.muster.model.SampleRecords.putNode;
import static dev.muster.model.SampleRecords.status;
import static dev.muster.model.SampleRecords.task;
import static dev.muster.state.Waits.eventually;
import static dev.muster.state.Waits.result;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.hazelcast.map.IMap;
import dev.muster.api.v1.TaskState;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.VersionedRecord;
import dev.muster.state.ledger.LedgerServer;
import dev.muster.store.v1.CacheDelta;
import dev.muster.store.v1.CacheItem;
import dev.muster.store.v1.CachePosition;
import dev.muster.store.v1.Entry;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.TaskStatus;
import dev.muster.store.v1.Write;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real ledger, copied into a real Hazelcast member and read from there. */
class CacheWriterAndReaderTest {
  private static final Duration CHECK = Duration.ofMillis(20);
  private static final Duration LONG = Duration.ofHours(1);

  @TempDir static Path folder;
  private static LedgerServer server;
  private static HazelcastMaps grid;
  private final List<AutoCloseable> running = new ArrayList<>();

  @BeforeAll
  static void start() {
    server = LedgerServer.start(folder, MANAGER, LOOPBACK, 0);
    grid = HazelcastMaps.startMember(HazelcastMemberIdentity.ofSoleManager(MANAGER.identity()));
  }

  @AfterEach
  void stopThreads() throws Exception {
    for (AutoCloseable each : running) each.close();
  }

  @AfterAll
  static void stop() {
    grid.close();
    server.close();
  }

  @Test
  void credentialsNeverEnterHazelcast() {
    commit(put(RecordKind.CREDENTIAL, login("secret-before.example", "secret-one")));
    CacheWriter copier = copier(LONG);
    long index =
        commit(
            put(RecordKind.CREDENTIAL, login("secret-after.example", "secret-two")),
            putNode("beside", "plain-name"));
    eventually(() -> assertThat(grid.head().map(CachePosition::getIndex)).contains(index));

    assertThat(copier.builds()).isEqualTo(1);
    assertThat(text(grid.items())).contains("plain-name").doesNotContain("secret");
    assertThat(text(grid.feed())).contains("plain-name").doesNotContain("secret");
  }

  @Test
  void aKindThatIsNotMarkedForTheCacheStaysOut() {
    commit(putUnmarked("secret-before"));
    copier(LONG);
    long index = commit(putUnmarked("secret-after"), putNode("beside", "marked-kind"));
    eventually(() -> assertThat(grid.head().map(CachePosition::getIndex)).contains(index));

    assertThat(text(grid.items())).contains("marked-kind").doesNotContain("secret");
    assertThat(text(grid.feed())).doesNotContain("secret");
  }

  @Test
  void readersThatJoinDuringWritesSeeOnlyWholeBatches() {
    copier(LONG);
    List<Recorder> readers = new ArrayList<>();
    Map<Long, String> names = new HashMap<>();
    for (int i = 0; i < 120; i++) {
      String name = "v" + i;
      names.put(commit(putNode("left", name), putNode("right", name)), name);
      if (i % 15 == 10) readers.add(reader());
    }

    long first = Collections.min(names.keySet());
    for (Recorder reader : readers) {
      reader.awaitIndex(server.ledger().index());
      assertThat(reader.seen).extracting(Seen::index).isSorted();
      assertThat(reader.seen)
          .filteredOn(seen -> seen.index() >= first)
          .allSatisfy(
              seen ->
                  assertThat(seen.nodes())
                      .containsEntry("left", names.get(seen.index()))
                      .containsEntry("right", names.get(seen.index())));
    }
  }

  @Test
  void aLostCopyIsRebuiltWithItsReports() {
    CacheWriter copier = copier(LONG);
    commit(put(RecordKind.TASK, task("kept", "web", "")));
    TaskStatus running = status("kept", 2, TaskState.TASK_STATE_RUNNING);
    copier.addReports(
        List.of(
            running,
            status("kept", 1, TaskState.TASK_STATE_STARTING),
            status("unknown", 1, TaskState.TASK_STATE_RUNNING)),
        List.of());
    Recorder early = reader();
    eventually(() -> assertThat(early.tasks).containsExactly(running));

    grid.items().clear();
    eventually(() -> assertThat(copier.builds()).isGreaterThan(1));
    long index = commit(putNode("after", "loss"));

    for (Recorder reader : List.of(early, reader())) {
      reader.awaitIndex(index);
      assertThat(reader.tasks).containsExactly(running);
    }
  }

  @Test
  void aDeletedTaskTakesItsReportWithIt() {
    CacheWriter copier = copier(LONG);
    commit(put(RecordKind.TASK, task("doomed", "web", "")));
    copier.addReports(List.of(status("doomed", 1, TaskState.TASK_STATE_RUNNING)), List.of());
    eventually(
        () ->
            assertThat(grid.items().keySet())
                .filteredOn(name -> name.endsWith("doomed"))
                .hasSize(2));

    commit(delete(RecordKind.TASK, "doomed"));

    eventually(() -> assertThat(grid.items().keySet()).noneMatch(name -> name.endsWith("doomed")));
  }

  @Test
  void aReaderThatHearsNothingCatchesUpFromTheFeed() {
    copier(LONG);
    Recorder reader = reader();
    reader.awaitIndex(server.ledger().index());

    // Its listeners go with the map.
    grid.feed().destroy();
    long index = commit(putNode("unheard", "name"));

    reader.awaitIndex(index);
    assertThat(reader.seen.get(reader.seen.size() - 1).nodes()).containsEntry("unheard", "name");
  }

  @Test
  void aCopyWithAnItemSwappedIsNeverLoaded() throws Exception {
    long index = commit(putNode("swapped", "name"));
    copier(LONG).close();
    String name = "record/" + RecordKind.NODE.number() + "/swapped";
    byte[] right = grid.items().get(name);
    grid.items()
        .set(name, CacheItem.parseFrom(right).toBuilder().setVersion(1).build().toByteArray());
    var attempts = new AtomicInteger();
    Recorder reader =
        reader(
            () -> {
              attempts.incrementAndGet();
              return grid;
            });
    eventually(() -> assertThat(attempts).hasValueGreaterThan(1));
    assertThat(reader.seen).isEmpty();

    grid.items().set(name, right);

    reader.awaitIndex(index);
  }

  @Test
  void oldDeltasLeaveTheFeed() {
    copier(Duration.ZERO);
    long index = commit(putNode("brief", "name"));

    reader().awaitIndex(index);
    eventually(() -> assertThat(grid.feed().size()).isZero());
  }

  @Test
  @SuppressWarnings("unchecked") // To store what Muster never would.
  void objectsAreNotDeserialized() {
    var map = (IMap<String, Object>) (IMap<String, ?>) grid.presence();
    map.set("object", Duration.ZERO);

    assertThatThrownBy(() -> map.get("object")).hasMessageContaining("is not allowed");
    map.delete("object");
  }

  private CacheWriter copier(Duration retention) {
    var copier = new CacheWriter(server.ledger(), () -> grid, CHECK, retention);
    running.add(copier);
    copier.start();
    eventually(() -> assertThat(copier.builds()).isPositive());
    return copier;
  }

  private Recorder reader() {
    return reader(() -> grid);
  }

  private Recorder reader(Supplier<HazelcastMaps> source) {
    var recorder = new Recorder();
    var reader = new CacheReader(source, recorder, CHECK);
    running.add(reader);
    reader.start();
    return recorder;
  }

  private static long commit(Write... writes) {
    return result(server.send(batch(writes))).getIndex();
  }

  private static String text(IMap<?, byte[]> map) {
    return map.entrySet().stream()
        .map(entry -> entry.getKey() + new String(entry.getValue(), StandardCharsets.ISO_8859_1))
        .collect(joining());
  }

  private record Seen(long index, Map<String, String> nodes) {}

  /** Notes every state that a reader passes through. */
  private static final class Recorder implements CacheReader.Sink {
    final List<Seen> seen = new CopyOnWriteArrayList<>();
    volatile List<TaskStatus> tasks = List.of();
    private CacheContents contents;

    @Override
    public void loadSnapshot(long index, CacheContents loaded) {
      contents = loaded;
      note(index);
    }

    @Override
    public void applyDelta(CacheDelta delta) {
      contents.apply(delta);
      note(delta.getPosition().getIndex());
    }

    void awaitIndex(long index) {
      eventually(() -> assertThat(seen).extracting(Seen::index).contains(index));
    }

    private void note(long index) {
      tasks = contents.tasks();
      seen.add(
          new Seen(
              index,
              contents.records().stream()
                  .map(VersionedRecord::entry)
                  .filter(Entry::hasNode)
                  .map(Entry::getNode)
                  .collect(toMap(NodeRecord::getId, NodeRecord::getName))));
    }
  }

  private static Write putUnmarked(String name) {
    return Write.newBuilder()
        .setKey(Key.newBuilder().setKind(99).setName(name))
        .setEntry(Entry.getDefaultInstance())
        .build();
  }
}
