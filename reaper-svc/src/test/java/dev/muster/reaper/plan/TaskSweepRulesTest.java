package dev.muster.reaper.plan;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.TaskState;
import dev.muster.reaper.plan.TaskSweepRules.Decision;
import dev.muster.reaper.plan.TaskSweepRules.NodeState;
import dev.muster.reaper.plan.TaskSweepRules.ServiceState;
import dev.muster.rules.TaskStates;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Walks every cell against the table written out in full, and against the promises behind it. */
class TaskSweepRulesTest {
  // Desired states, observed states, and then a verdict for each of: service there with node none,
  // up, down, removed; and service removed with the same four.
  private static final String EXPECTED =
      """
      *                               STOPPED,COMPLETED,FAILED,LOST                                 SETTLE  SETTLE   SETTLE SETTLE    COLLECT COLLECT  COLLECT COLLECT
      PREPARE,RUN                     PULLING,WAITING,RUNNING                                       KEEP    KEEP     KEEP   WRITE_OFF COLLECT STOP     STOP    COLLECT
      PREPARE,RUN                     PENDING,ASSIGNED,STARTING,STOPPING,UNSPECIFIED,UNRECOGNIZED   KEEP    DEADLINE KEEP   WRITE_OFF COLLECT STOP     STOP    COLLECT
      PREPARE                         PREPARED                                                      KEEP    KEEP     KEEP   WRITE_OFF COLLECT STOP     STOP    COLLECT
      RUN                             PREPARED                                                      KEEP    DEADLINE KEEP   WRITE_OFF COLLECT STOP     STOP    COLLECT
      STOP                            LIVE                                                          COLLECT DEADLINE KEEP   WRITE_OFF COLLECT DEADLINE KEEP    COLLECT
      KILL,UNSPECIFIED,UNRECOGNIZED   LIVE                                                          COLLECT KEEP     KEEP   WRITE_OFF COLLECT KEEP     KEEP    COLLECT
      """
          .replace(
              "LIVE",
              "PENDING,ASSIGNED,PULLING,PREPARED,STARTING,RUNNING,WAITING,STOPPING,UNSPECIFIED,UNRECOGNIZED");

  private record Cell(DesiredState desired, TaskState state, ServiceState service, NodeState node) {
    Decision verdict() {
      return TaskSweepRules.decide(desired, state, service, node);
    }

    boolean mayHaveContainer() {
      return !TaskStates.isFinal(state)
          && state != TaskState.TASK_STATE_LOST
          && (node == NodeState.UP || node == NodeState.DOWN);
    }
  }

  @Test
  void everyCellIsAsWrittenOut() {
    assertThat(cells())
        .allSatisfy(
            cell -> assertThat(expected(cell)).as("%s", cell).containsExactly(cell.verdict()));
  }

  @Test
  void noTaskIsForgottenWhileItsContainerMayRun() {
    assertThat(cells())
        .filteredOn(Cell::mayHaveContainer)
        .extracting(Cell::verdict)
        .doesNotContain(Decision.COLLECT, Decision.SETTLE, Decision.WRITE_OFF);
  }

  @Test
  void nothingOfARemovedServiceIsLeftAloneUnlessItIsAlreadyToldToGo() {
    assertThat(cells())
        .filteredOn(cell -> cell.service == ServiceState.REMOVED && cell.verdict() == Decision.KEEP)
        .isNotEmpty()
        .allMatch(
            cell ->
                cell.mayHaveContainer()
                    && cell.desired != DESIRED_STATE_RUN
                    && cell.desired != DESIRED_STATE_PREPARE);
  }

  private static List<Decision> expected(Cell cell) {
    int column =
        2
            + List.of(ServiceState.values()).indexOf(cell.service) * NodeState.values().length
            + List.of(NodeState.values()).indexOf(cell.node);
    return EXPECTED
        .lines()
        .map(row -> row.split(" +", -1))
        .filter(row -> names(row[0], cell.desired) && names(row[1], cell.state))
        .map(row -> Decision.valueOf(row[column]))
        .toList();
  }

  private static boolean names(String list, Enum<?> state) {
    return list.equals("*")
        || List.of(list.split(",")).contains(state.name().replaceFirst(".*_STATE_", ""));
  }

  private static List<Cell> cells() {
    List<Cell> cells = new ArrayList<>();
    for (DesiredState desired : DesiredState.values()) {
      for (TaskState state : TaskState.values()) {
        for (ServiceState service : ServiceState.values()) {
          for (NodeState node : NodeState.values())
            cells.add(new Cell(desired, state, service, node));
        }
      }
    }
    return cells;
  }
}
