package dev.muster.gateway;

import static dev.muster.api.v1.Cause.CAUSE_COMMAND_REFUSED;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.access.CallerScope;
import dev.muster.model.status.ServiceProblems;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Future;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Remembers the last refused change to each stack or service, for `muster why`. A refusal writes
 * nothing to the ledger, so only the gateway that refused the change knows of it.
 */
public final class RefusedCommandLog {
  private static final int MAX_ENTRIES = 100;

  /** A stack, or a service. A stack may have the name of another's service. */
  private record Target(String stack, String name) {
    boolean isIn(String stackOrService) {
      return name.equals(stackOrService) || stack.equals(ObjectNames.nameIn(stackOrService));
    }
  }

  private final Map<Target, ServiceProblem> refusals = new LinkedHashMap<>();

  /** Like {@link #track(String, String, Future)}, for a change to a whole stack. */
  public <T> Future<T> track(String stack, Future<T> change) {
    return track(stack, stack, change);
  }

  /** Records the refusal if the change is refused, and clears earlier refusals if it succeeds. */
  public <T> Future<T> track(String stack, String name, Future<T> change) {
    return change.andThen(
        outcome -> {
          if (outcome.succeeded())
            refusals.keySet().removeIf(old -> old.stack().equals(stack) && old.isIn(name));
          // Errors about malformed requests are not kept: they may quote a variable's value.
          else if (outcome.cause() instanceof ApiException refusal
              && refusal.status() == ErrorCode.FAILED_PRECONDITION)
            remember(new Target(stack, ObjectNames.nameIn(name)), refusal);
        });
  }

  /**
   * The refusals that the caller may see: of one service, of a stack and its services, or all if
   * the name is empty.
   */
  public List<ServiceProblem> refusalsOf(CallerScope caller, String name) {
    return refusals.entrySet().stream()
        .filter(found -> caller.includes(found.getKey().stack()))
        .filter(found -> name.isEmpty() || found.getKey().isIn(name))
        .map(Map.Entry::getValue)
        .toList();
  }

  private void remember(Target target, ApiException refusal) {
    Timestamp now = ProtoTimes.timestamp(Instant.now());
    Problem.Builder problem =
        Problem.newBuilder()
            .setCause(CAUSE_COMMAND_REFUSED)
            .setMessage(refusal.getMessage())
            .setLastTime(now);
    refusals.remove(target);
    refusals.put(target, ServiceProblems.describe(target.name(), problem.build()).build());
    if (refusals.size() > MAX_ENTRIES) refusals.remove(refusals.keySet().iterator().next());
  }
}
