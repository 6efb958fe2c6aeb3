package dev.muster.console.actions;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;

import com.google.protobuf.Message;
import dev.muster.api.v1.EndMaintenanceRequest;
import dev.muster.api.v1.PauseScheduleRequest;
import dev.muster.api.v1.PromoteRequest;
import dev.muster.api.v1.RemoveNodeRequest;
import dev.muster.api.v1.RemoveServiceRequest;
import dev.muster.api.v1.RemoveStackRequest;
import dev.muster.api.v1.RestartServiceRequest;
import dev.muster.api.v1.ResumeScheduleRequest;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.RollbackStackRequest;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.api.v1.StartMaintenanceRequest;
import dev.muster.api.v1.StartRequest;
import dev.muster.api.v1.StartRunRequest;
import dev.muster.api.v1.StopRequest;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.console.client.CallException;
import dev.muster.console.view.DisplayText;
import dev.muster.console.view.PageUrl;
import dev.muster.rules.ObjectNames;
import java.util.EnumSet;
import java.util.stream.Stream;

/** An action with its arguments, as a URL holds them. */
public record ActionRequest(Action action, PageUrl url) {
  public static ActionRequest of(PageUrl url) {
    String word = url.get(PageUrl.ACTION);
    Action action =
        Stream.of(Action.values())
            .filter(known -> known.word().equals(word))
            .findAny()
            .orElseThrow(() -> CallException.refused("there is no action '" + word + "'"));
    var request = new ActionRequest(action, url);
    if (request.target().isBlank()) throw CallException.refused("the action names no target");
    // A missing count must not read as zero, and so stop the service.
    if (request.value().isEmpty() && request.needsValue())
      throw CallException.refused("the action lacks its value");
    return request;
  }

  public String target() {
    return url.get(PageUrl.TARGET);
  }

  /** Where its progress is shown: not on the page of something that it removes. */
  public PageUrl pageAfterwards() {
    return switch (action) {
      case REMOVE_STACK -> PageUrl.of("stacks");
      case REMOVE_SERVICE -> PageUrl.of("services");
      case REMOVE_NODE -> PageUrl.of("nodes");
      default -> url.withoutDialog();
    };
  }

  String value() {
    return url.get(PageUrl.VALUE);
  }

  int number() {
    return url.number(PageUrl.VALUE);
  }

  /** As in "Restart shop_web". */
  String title() {
    if (action == Action.ADD_LABEL) return "Add the label " + value() + " to " + target();
    if (action == Action.REMOVE_LABEL) return "Remove the label " + value() + " from " + target();
    String title =
        action.verb() + (action.verb().endsWith("maintenance") ? " of " : " ") + shownTarget();
    if (value().isEmpty()) return title;
    return title
        + switch (action) {
          case SCALE -> " to " + DisplayText.count(number(), "replica");
          case ROLL_BACK -> " to revision " + number();
          case ROLL_BACK_STACK -> " to deploy " + number();
          default -> ": " + value();
        };
  }

  Message message() {
    String name = target();
    var node = UpdateNodeRequest.newBuilder().setNode(name);
    Message.Builder request =
        switch (action) {
          case SCALE -> ScaleServiceRequest.newBuilder().setService(name).setReplicas(number());
          case RESTART -> RestartServiceRequest.newBuilder().setService(name);
          case STOP -> StopRequest.newBuilder().setTarget(name);
          case START -> StartRequest.newBuilder().setTarget(name);
          case PROMOTE -> PromoteRequest.newBuilder().setTarget(name);
          case ROLL_BACK ->
              RollbackServiceRequest.newBuilder().setService(name).setRevision(number());
          case ROLL_BACK_STACK ->
              RollbackStackRequest.newBuilder().setStack(name).setDeploy(number());
          case REMOVE_SERVICE -> RemoveServiceRequest.newBuilder().setService(name);
          case REMOVE_STACK -> RemoveStackRequest.newBuilder().setStack(name);
          case START_RUN -> StartRunRequest.newBuilder().setService(name);
          case PAUSE_SCHEDULE -> PauseScheduleRequest.newBuilder().setService(name);
          case RESUME_SCHEDULE -> ResumeScheduleRequest.newBuilder().setService(name);
          case DRAIN -> node.setAvailability(AVAILABILITY_DRAIN);
          case START_MAINTENANCE -> StartMaintenanceRequest.newBuilder().setNode(name);
          case END_MAINTENANCE -> EndMaintenanceRequest.newBuilder().setNode(name);
          case PAUSE_NODE -> node.setAvailability(AVAILABILITY_PAUSE);
          case ACTIVATE -> node.setAvailability(AVAILABILITY_ACTIVE);
          case ADD_LABEL -> {
            String[] label = value().split("=", 2);
            yield node.putAddLabels(label[0], label.length > 1 ? label[1] : "");
          }
          case REMOVE_LABEL -> node.addRemoveLabels(value());
          case REMOVE_NODE -> RemoveNodeRequest.newBuilder().setNode(name);
        };
    return request.build();
  }

  private String shownTarget() {
    return (ObjectNames.isStackTarget(target()) ? "the stack " : "") + ObjectNames.nameIn(target());
  }

  private boolean needsValue() {
    return EnumSet.of(Action.SCALE, Action.ROLL_BACK_STACK, Action.ADD_LABEL, Action.REMOVE_LABEL)
        .contains(action);
  }
}
