package dev.muster.model.view;

import static dev.muster.model.SampleRecords.put;
import static dev.muster.model.SampleRecords.putNode;
import static dev.muster.model.SampleRecords.status;
import static dev.muster.model.SampleRecords.task;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.TaskState;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.ServiceRecord;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import dev.muster.store.v1.Write;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class ClusterViewTest {
  private final ClusterView view = new ClusterView();

  @Test
  void aTaskThatMovesTouchesBothNodes() {
    view.apply(1, List.of(put(RecordKind.TASK, task("t", "web", "a"))));
    view.takeChanges();

    view.apply(2, List.of(put(RecordKind.TASK, task("t", "web", "b"))));

    assertThat(view.takeChanges().nodes()).containsExactly("a", "b");
    assertThat(view.tasksOn("a")).isEmpty();
    assertThat(view.tasksOn("b")).extracting(TaskView::id).containsExactly("t");
  }

  @Test
  void anOlderReportChangesNothing() {
    TaskRecord task = task("t", "web", "a");
    TaskStatus running = status("t", 2, TaskState.TASK_STATE_RUNNING);
    view.apply(1, List.of(put(RecordKind.TASK, task)));
    view.observe(running);
    view.takeChanges();

    view.observe(status("t", 1, TaskState.TASK_STATE_STARTING));

    assertThat(view.task("t")).contains(new TaskView(task, running));
    assertThat(view.takeChanges().isEmpty()).isTrue();
  }

  @Test
  void aResetTouchesOnlyWhatDiffers() {
    view.apply(1, List.of(putNode("same", "name"), put(RecordKind.TASK, task("gone", "web", ""))));
    view.takeChanges();

    view.reset(5, List.of(stored(putNode("same", "name"), 1), stored(putNode("new", "name"), 4)));

    assertThat(view.takeChanges().records())
        .containsExactlyInAnyOrder(RecordKind.NODE.key("new"), RecordKind.TASK.key("gone"));
    assertThat(view.servicesWithTasks()).isEmpty();
    assertThat(view.index()).isEqualTo(5);
  }

  @Test
  void whatWasWorkedOutIsKeptUntilWhatItRestsOnChanges() {
    Write service = put(RecordKind.SERVICE, ServiceRecord.newBuilder().setName("web").build());
    view.apply(1, List.of(service));
    assertThat(workedOutAgain()).containsExactly("specs", "tasks");

    view.apply(2, List.of(put(RecordKind.TASK, task("other", "db", "a"))));
    assertThat(workedOutAgain()).isEmpty();

    view.apply(3, List.of(put(RecordKind.TASK, task("t", "web", "a"))));
    assertThat(workedOutAgain()).containsExactly("tasks");
    view.observe(status("t", 1, TaskState.TASK_STATE_RUNNING));
    assertThat(workedOutAgain()).containsExactly("tasks");
    view.retainReports(Set.of(), Set.of());
    assertThat(workedOutAgain()).containsExactly("tasks");
    view.apply(
        4, List.of(put(RecordKind.NETWORK, NetworkRecord.newBuilder().addServices("web").build())));
    assertThat(workedOutAgain()).containsExactly("tasks");

    view.apply(5, List.of(putNode("a", "name")));
    assertThat(workedOutAgain()).containsExactly("specs", "tasks");

    view.apply(6, List.of(putNode("a", "name")));
    assertThat(workedOutAgain()).containsExactly("tasks");

    for (Write write : List.of(service, putNode("a", "renamed"))) {
      view.apply(view.index() + 1, List.of(write));
      assertThat(workedOutAgain()).containsExactly("specs", "tasks");
    }
  }

  @Test
  void aTallyRecountsOnlyTheServicesWhoseTasksMayHaveChanged() {
    Write service = put(RecordKind.SERVICE, ServiceRecord.newBuilder().setName("web").build());
    view.apply(
        1, List.of(putNode("a", "name"), service, put(RecordKind.TASK, task("t", "web", "a"))));
    assertThat(recounted()).containsExactly("web");

    view.apply(2, List.of(put(RecordKind.TASK, task("other", "db", "a"))));
    view.observe(status("t", 1, TaskState.TASK_STATE_RUNNING));
    assertThat(recounted()).containsExactly("db");

    view.apply(3, List.of(service));
    assertThat(recounted()).containsExactly("web");

    view.observe(status("t", 2, TaskState.TASK_STATE_STOPPED));
    assertThat(recounted()).containsExactly("web");

    view.retainReports(Set.of(), Set.of());
    assertThat(recounted()).containsExactlyInAnyOrder("web", "db");
  }

  @Test
  void networksAreFoundByTheirMembersAndUsers() {
    NetworkRecord.Builder network = NetworkRecord.newBuilder().addServices("web");
    network.getSpecBuilder().setName("front");
    view.apply(1, List.of(put(RecordKind.NETWORK, network.putGateways("a", "10.0.0.1").build())));
    view.apply(
        2,
        List.of(
            put(RecordKind.NETWORK, network.clearGateways().putGateways("b", "10.0.0.2").build())));

    assertThat(view.networksOn("a")).isEmpty();
    assertThat(view.networksOn("b")).containsExactly("front");
    assertThat(view.networksOf("web")).containsExactly("front");

    view.reset(3, List.of());

    assertThat(view.networksOn("b")).isEmpty();
    assertThat(view.networksOf("web")).isEmpty();
  }

  private List<String> recounted() {
    record Recounts(List<String> services) implements IncrementalTotal {
      @Override
      public void recount(String service) {
        services.add(service);
      }
    }
    List<String> services =
        view.aggregate(Recounts.class, empty -> new Recounts(new ArrayList<>())).services();
    List<String> seen = List.copyOf(services);
    services.clear();
    return seen;
  }

  private List<String> workedOutAgain() {
    record Anything() implements DerivedCache.CacheKey<Boolean> {}
    List<String> worked = new ArrayList<>();
    assertThat(view.specCache().get("web", new Anything(), () -> worked.add("specs"))).isTrue();
    assertThat(view.taskCache().get("web", new Anything(), () -> worked.add("tasks"))).isTrue();
    return worked;
  }

  private static VersionedRecord stored(Write write, long version) {
    return new VersionedRecord(write.getKey(), write.getEntry(), version);
  }
}
