package dev.muster.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.TaskState;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TaskStatesTest {
  @Test
  void onlyWhatAnEngineConfirmedIsFinal() {
    assertThat(
            Stream.of(TaskState.values()).filter(TaskStates::isFinal).map(TaskStates::displayName))
        .containsExactlyInAnyOrder("stopped", "completed", "failed");
  }

  @Test
  void aDesiredStateIsOneWord() {
    assertThat(TaskStates.displayName(DesiredState.DESIRED_STATE_RUN)).isEqualTo("run");
  }
}
