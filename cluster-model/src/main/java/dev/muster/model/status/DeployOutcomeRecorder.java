package dev.muster.model.status;

import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_CANARY;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_DONE;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_FAILED;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_RUNNING;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_SUPERSEDED;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_UNKNOWN;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_UNSPECIFIED;
import static dev.muster.api.v1.EventKind.EVENT_KIND_DEPLOY;
import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import dev.muster.api.v1.DeployOutcome;
import dev.muster.api.v1.Goal;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.WaitRequest;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ProgressText;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.DeployRecord;
import dev.muster.store.v1.StackRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * Follows each deploy to its outcome, and writes that into its stack's history. The leader runs
 * this even if no client is waiting, and judges a deploy by the same rules as a client's wait.
 */
public final class DeployOutcomeRecorder {
  // A deploy that makes no progress may still succeed, so it is followed until it is replaced.
  private static final Duration NO_TIMEOUT = Duration.ofDays(100 * 365);

  private static final int MAX_MESSAGE_LENGTH = 4_000;

  // A waiter tracks how long each goal has been failing, so it is reused.
  private Map<List<Goal>, RolloutWaiter> waiters = Map.of();

  /** A recorder that knows what a client's wait has seen, and so comes to the same outcome. */
  public static DeployOutcomeRecorder continuing(RolloutWaiter waiter) {
    var recorder = new DeployOutcomeRecorder();
    recorder.waiters = Map.of(waiter.goals(), waiter);
    return recorder;
  }

  /** Whether there is anything to {@link #decide}. */
  public static boolean hasWork(ClusterView view) {
    return view.all(RecordKind.STACK).stream()
        .flatMap(stack -> stack.getDeploysList().stream())
        .anyMatch(DeployOutcomeRecorder::isOpen);
  }

  public void decide(Proposal proposal) {
    Map<List<Goal>, RolloutWaiter> earlier = waiters;
    waiters = new HashMap<>();
    for (StackRecord stack : proposal.view().all(RecordKind.STACK)) {
      settle(
          proposal,
          stack,
          deploy -> {
            RolloutWaiter waiter = earlier.get(deploy.getGoalsList());
            if (waiter == null) waiter = waiter(proposal.view(), deploy, proposal.now());
            waiters.put(deploy.getGoalsList(), waiter);
            return judge(deploy, waiter, proposal.view(), proposal.now());
          });
    }
  }

  /**
   * Records how the stack's deploys stand, before the proposal's own change hides that. A failing
   * service that it replaces gets no further grace: a client may have seen it fail already.
   */
  public static void settleBeforeChange(Proposal proposal, StackRecord stack) {
    ClusterView view = proposal.view();
    settle(
        proposal,
        stack,
        deploy -> {
          RolloutWaiter waiter = waiter(view, deploy, proposal.now());
          for (Goal goal : deploy.getGoalsList()) {
            String name = goal.getService();
            if (!proposal
                .find(RecordKind.SERVICE, name)
                .equals(view.find(RecordKind.SERVICE, name)))
              waiter.startGracePeriod(goal, ProtoTimes.instant(deploy.getTime()));
          }
          return judge(deploy, waiter, view, proposal.now());
        });
  }

  /** The deploy with its final outcome, or else with how it stands now. */
  public static DeployRecord current(ClusterView view, DeployRecord deploy, Instant now) {
    return isOpen(deploy) ? judge(deploy, waiter(view, deploy, now), view, now) : deploy;
  }

  private static void settle(
      Proposal proposal, StackRecord stack, UnaryOperator<DeployRecord> judge) {
    for (int i = 0; i < stack.getDeploysCount(); i++) {
      if (!isOpen(stack.getDeploys(i))) continue;
      DeployRecord judged = judge.apply(stack.getDeploys(i));
      String action =
          switch (judged.getOutcome()) {
            case DEPLOY_OUTCOME_DONE -> "done";
            case DEPLOY_OUTCOME_FAILED -> "failed";
            case DEPLOY_OUTCOME_SUPERSEDED -> "superseded";
            default -> "";
          };
      if (action.isEmpty()) continue;
      StackRecord.Builder next = proposal.get(RecordKind.STACK, stack.getName()).toBuilder();
      proposal.put(RecordKind.STACK, next.setDeploys(i, judged).build());
      String cause = judged.getMessage().isEmpty() ? "" : ": " + judged.getMessage();
      proposal.record(
          EventBuilders.of(EVENT_KIND_DEPLOY, action, "deploy " + judged.getNumber() + cause)
              .setStack(stack.getName()));
    }
  }

  private static boolean isOpen(DeployRecord deploy) {
    return deploy.getOutcome() == DEPLOY_OUTCOME_UNSPECIFIED && deploy.getGoalsCount() > 0;
  }

  private static RolloutWaiter waiter(ClusterView view, DeployRecord deploy, Instant now) {
    WaitRequest.Builder request = WaitRequest.newBuilder().addAllGoals(deploy.getGoalsList());
    return new RolloutWaiter(view, request.setTimeout(ProtoTimes.proto(NO_TIMEOUT)).build(), now);
  }

  private static DeployRecord judge(
      DeployRecord deploy, RolloutWaiter waiter, ClusterView view, Instant now) {
    Progress progress = waiter.poll(view, now);
    DeployOutcome outcome =
        switch (progress.getOutcome()) {
          case OUTCOME_DONE -> DEPLOY_OUTCOME_DONE;
          case OUTCOME_FAILED ->
              waiter.superseded(view, now) ? DEPLOY_OUTCOME_SUPERSEDED : DEPLOY_OUTCOME_FAILED;
          case OUTCOME_CANARY -> DEPLOY_OUTCOME_CANARY;
          case OUTCOME_UNKNOWN -> DEPLOY_OUTCOME_UNKNOWN;
          case OUTCOME_UNSPECIFIED, OUTCOME_TIMED_OUT, UNRECOGNIZED -> DEPLOY_OUTCOME_RUNNING;
        };
    String message =
        progress.getServicesList().stream()
            .filter(service -> service.getOutcome() != OUTCOME_DONE)
            .map(service -> ProgressText.subject(service) + ": " + service.getActivity())
            .collect(joining("\n"));
    return deploy.toBuilder().setOutcome(outcome).setMessage(shorten(message)).build();
  }

  /** The history is bounded in bytes, and `muster why` has each message in full. */
  private static String shorten(String message) {
    return Ascii.truncate(message, MAX_MESSAGE_LENGTH, "...");
  }
}
