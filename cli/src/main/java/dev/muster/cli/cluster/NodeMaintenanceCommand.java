package dev.muster.cli.cluster;

import static dev.muster.cli.CommandException.usageError;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.EndMaintenanceRequest;
import dev.muster.api.v1.MaintenanceResult;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.ServiceProgress;
import dev.muster.api.v1.StartMaintenanceRequest;
import dev.muster.cli.change.BaseChangeCommand;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.Durations;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "maintenance",
    description = {
      "Make a node safe to reboot: move the tasks that can move, and stop the rest.",
      "After the reboot, the stopped tasks come back with their data."
    },
    footer = {
      "  muster node maintenance web2 && ssh web2 sudo reboot",
      "  muster node maintenance --hold web2",
      "  muster node maintenance --end web2"
    })
final class NodeMaintenanceCommand extends BaseChangeCommand {
  @Parameters(paramLabel = "NODE", converter = NonBlank.class, description = "Its name or id.")
  private String node = "";

  @Option(names = "--hold", description = "Stay in maintenance across reboots, until --end.")
  private boolean hold;

  @Option(names = "--end", description = "End the maintenance now, and wait for the tasks.")
  private boolean end;

  @Option(
      names = "--job-timeout",
      paramLabel = "DURATION",
      converter = JobTimeout.class,
      description = "How long jobs and runs there may go on (default: 5m).")
  private @Nullable Duration jobTimeout;

  @Option(
      names = "--force",
      description = "Also if the quorum needs this manager because another is away.")
  private boolean force;

  @Override
  protected ChangeResponse change() {
    if (end) {
      if (hold || force || jobTimeout != null)
        throw usageError("--end takes none of --hold, --job-timeout and --force");
      return submit(
          ApiRoute.END_MAINTENANCE, EndMaintenanceRequest.newBuilder().setNode(node).build());
    }
    var request = StartMaintenanceRequest.newBuilder().setNode(node).setHold(hold).setForce(force);
    if (jobTimeout != null) request.setJobTimeout(ProtoTimes.proto(jobTimeout));
    return submit(ApiRoute.START_MAINTENANCE, request.build());
  }

  @Override
  protected List<String> describe(ChangeResponse change) {
    return List.of(node + (end ? ": out of maintenance" : ": going into maintenance"));
  }

  @Override
  protected List<String> describeDone(Progress result) {
    if (end) return List.of();
    List<String> lines = new ArrayList<>();
    for (ServiceProgress service : result.getServicesList()) {
      for (MaintenanceResult slot : service.getMaintenanceResultsList()) {
        String name = service.getService() + "." + slot.getSlot();
        lines.add(
            slot.getMovedTo().isEmpty()
                ? "stopped " + name
                : "moved " + name + " to " + slot.getMovedTo());
      }
    }
    lines.sort(Comparator.naturalOrder());
    lines.add(
        "%s is safe to reboot. Its maintenance ends %s."
            .formatted(
                node, hold ? "with `muster node maintenance --end " + node + "`" : "after that"));
    return lines;
  }

  static final class JobTimeout implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      return Durations.parse(text)
          .orElseThrow(() -> ArgumentConverters.expected("a duration, such as 0, 90s or 1h", text));
    }
  }
}
