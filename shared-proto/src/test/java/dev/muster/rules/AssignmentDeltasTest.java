package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.AssignmentsDelta;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.Position;
import dev.muster.protocol.v1.TaskAssignment;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class AssignmentDeltasTest {
  @Test
  void anyAssignmentsCanFollowAnyOthers() {
    var random = new Random(1);
    Assignments earlier = Assignments.getDefaultInstance();
    for (int index = 1; index <= 1_000; index++) {
      Assignments.Builder later =
          Assignments.newBuilder().setPosition(Position.newBuilder().setIndex(index));
      random.ints(random.nextInt(4), 0, 4).forEach(id -> later.addTasks(task(id)));
      random.ints(random.nextInt(3), 0, 2).forEach(host -> later.addNodes("192.0.2." + host));
      for (String service : List.of("db", "web")) {
        if (random.nextInt(4) > 0)
          later.addDirectory(entry(service, random.ints(random.nextInt(4), 0, 4)));
      }
      if (random.nextBoolean()) later.putContents("file" + index, ByteString.EMPTY);

      assertThat(AssignmentDeltas.apply(earlier, AssignmentDeltas.between(earlier, later.build())))
          .isEqualTo(later.build());
      earlier = later.build();
    }
  }

  @Test
  void onlyWhatIsNewTravels() {
    Assignments earlier =
        Assignments.newBuilder()
            .addAllNodes(IntStream.range(0, 250).mapToObj(host -> "192.0.2." + host).toList())
            .addTasks(task(1))
            .build();

    AssignmentsDelta amendment =
        AssignmentDeltas.between(earlier, earlier.toBuilder().addTasks(task(2)).build());

    assertThat(amendment.getAdded()).isEqualTo(Assignments.newBuilder().addTasks(task(2)).build());
    assertThat(amendment.getListOrdersList()).hasSize(1);
  }

  @Test
  void ofAServicesEndpointsOnlyTheNewOnesTravel() {
    Assignments earlier =
        Assignments.newBuilder().addDirectory(entry("web", IntStream.range(0, 50))).build();
    Assignments later =
        Assignments.newBuilder().addDirectory(entry("web", IntStream.range(1, 51))).build();

    assertThat(AssignmentDeltas.between(earlier, later).getAdded().getDirectoryList())
        .containsExactly(entry("web", IntStream.of(50)));
  }

  @Test
  void aListOfALaterReleaseIsPassedOver() {
    Assignments earlier = Assignments.newBuilder().addTasks(task(1)).build();
    AssignmentsDelta amendment =
        AssignmentsDelta.newBuilder()
            .addListOrders(AssignmentsDelta.ListOrder.newBuilder().setField(999).addPositions(7))
            .build();

    assertThat(AssignmentDeltas.apply(earlier, amendment)).isEqualTo(earlier);
  }

  private static TaskAssignment task(int id) {
    return TaskAssignment.newBuilder().setId("task" + id).build();
  }

  private static DirectoryEntry entry(String service, IntStream tasks) {
    DirectoryEntry.Builder entry = DirectoryEntry.newBuilder().setService(service);
    tasks.forEach(id -> entry.addEndpointsBuilder().setTaskId("task" + id));
    return entry.build();
  }
}
