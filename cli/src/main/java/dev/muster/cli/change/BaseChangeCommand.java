package dev.muster.cli.change;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import com.google.protobuf.Message;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.WaitRequest;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.ArgumentConverters.Timeout;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.format.ChangeFormatter;
import dev.muster.cli.format.ProblemFormatter;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.RestJson;
import dev.muster.rules.ProgressText;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The base of commands that submit a change, print what changed, and wait for the outcome. */
public abstract class BaseChangeCommand extends BaseClientCommand {
  @Option(
      names = {"-d", "--detach"},
      order = 90,
      description = "Return once the change is stored, without waiting for its result.")
  private boolean detach;

  @Option(
      names = "--timeout",
      order = 91,
      paramLabel = "DURATION",
      converter = Timeout.class,
      description = "Stop waiting after this long without progress (default: 10m).")
  private @Nullable Duration timeout;

  private final List<String> warnings = new ArrayList<>();

  protected abstract ChangeResponse change();

  protected final ChangeResponse submit(ApiRoute route, Message request) {
    return gateway().call(route, request, ChangeResponse.getDefaultInstance());
  }

  /** Returns the lines that summarize the change, for output without {@code --json}. */
  protected List<String> describe(ChangeResponse change) {
    return Stream.concat(
            change.getChangesList().stream().map(ChangeFormatter::of),
            ChangeFormatter.openPorts(change.getOpenPortsList()).stream())
        .toList();
  }

  /** Like {@link #describe}, for the end of a wait that has succeeded. */
  protected List<String> describeDone(Progress result) {
    return List.of();
  }

  /** Prints the warning at once, so that the user sees it even if the change is then rejected. */
  final void warn(String warning) {
    warnings.add(warning);
    environment.printErr("warning: " + warning);
  }

  @Override
  protected final void execute() {
    if (detach && timeout != null) {
      throw usageError("--timeout limits a wait, and --detach does not wait");
    }
    ChangeResponse response = change();
    response.getWarningsList().forEach(this::warn);
    ChangeResponse change = response.toBuilder().clearWarnings().addAllWarnings(warnings).build();
    if (!json) describe(change).forEach(environment::print);
    Progress result = null;
    try {
      if (!detach && change.hasWait())
        result =
            new ChangeWaiter(environment, gateway(), withTimeout(change.getWait())).awaitOutcome();
    } finally {
      if (json) environment.print(toJson(change, result));
    }
    if (result != null && result.getOutcome() != Outcome.OUTCOME_DONE) throw reportFailure(result);
    if (result != null && !json) describeDone(result).forEach(environment::print);
  }

  private WaitRequest withTimeout(WaitRequest wait) {
    return timeout == null ? wait : wait.toBuilder().setTimeout(ProtoTimes.proto(timeout)).build();
  }

  /** Returns the change as a JSON object, with the wait's last message added as "result". */
  private static String toJson(ChangeResponse change, @Nullable Progress result) {
    String object = RestJson.print(change);
    if (result == null) return object;
    return object.substring(0, object.length() - 1) + ",\"result\":" + RestJson.print(result) + "}";
  }

  private CommandException reportFailure(Progress result) {
    if (result.getOutcome() == Outcome.OUTCOME_CANARY) {
      environment.printErr("Not done: a canary waits, and the other replicas are not updated yet.");
      return new CommandException(ExitCode.CANARY, "");
    }
    String message = result.getMessage();
    if (result.getProblemsCount() > 0) {
      message = ProgressText.withoutAdvice(message);
      String problems = ProblemFormatter.of(result.getProblemsList(), environment.now());
      environment.printErr("\n" + problems + "\n");
    }
    if (result.getOutcome() == Outcome.OUTCOME_FAILED) {
      return failure(message);
    }
    return new CommandException(ExitCode.UNKNOWN, message + "\n" + ChangeWaiter.MAY_STILL_COMPLETE);
  }
}
