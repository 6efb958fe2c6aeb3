package dev.muster.gateway;

import static dev.muster.api.v1.Cause.CAUSE_COMMAND_REFUSED;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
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

  private final Map<String, ServiceProblem> byName = new LinkedHashMap<>();

  /** Records the refusal if the change is refused, and clears earlier refusals if it succeeds. */
  public <T> Future<T> track(String name, Future<T> change) {
    return change.andThen(
        outcome -> {
          if (outcome.succeeded()) byName.keySet().removeIf(refused -> covers(name, refused));
          // Errors about malformed requests are not kept: they may quote a variable's value.
          else if (outcome.cause() instanceof ApiException refusal
              && refusal.status() == ErrorCode.FAILED_PRECONDITION) remember(name, refusal);
        });
  }

  /** The refusals of one service, of a stack and its services, or all if the name is empty. */
  public List<ServiceProblem> refusalsOf(String name) {
    return byName.values().stream()
        .filter(found -> name.isEmpty() || covers(name, found.getService()))
        .toList();
  }

  private void remember(String name, ApiException refusal) {
    Timestamp now = ProtoTimes.timestamp(Instant.now());
    Problem.Builder problem =
        Problem.newBuilder()
            .setCause(CAUSE_COMMAND_REFUSED)
            .setMessage(refusal.getMessage())
            .setLastTime(now);
    byName.remove(name);
    byName.put(name, ServiceProblems.describe(name, problem.build()).build());
    if (byName.size() > MAX_ENTRIES) byName.remove(byName.keySet().iterator().next());
  }

  private static boolean covers(String name, String refused) {
    return refused.equals(name) || refused.startsWith(ObjectNames.scoped(name, ""));
  }
}
