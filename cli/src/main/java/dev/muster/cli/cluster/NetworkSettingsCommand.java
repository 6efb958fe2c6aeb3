package dev.muster.cli.cluster;

import static dev.muster.api.v1.Encryption.ENCRYPTION_OFF;
import static dev.muster.api.v1.Encryption.ENCRYPTION_ON;
import static dev.muster.api.v1.Encryption.ENCRYPTION_UNSPECIFIED;
import static dev.muster.cli.format.TerminalEscaper.escapeSingleLine;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.muster.api.v1.Encryption;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.api.v1.NetworkSettingsStatus;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ArgumentConverters.Timeout;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.format.HumanFormat;
import dev.muster.rest.ApiRoute;
import java.time.Duration;
import java.util.StringJoiner;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;

@Command(
    name = "settings",
    description = {
      "Show or change how all networks cross between hosts.",
      "A change returns once every node has applied it."
    },
    footer = {
      "  muster network settings",
      "  muster network settings --wireguard-port 51900",
      "  muster network settings --encryption off"
    })
final class NetworkSettingsCommand extends BaseClientCommand {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(250);

  @Option(
      names = "--encryption",
      paramLabel = "on|off",
      converter = OnOrOff.class,
      description = "Turn it off only if you trust the link between all nodes.")
  private Encryption encryption = ENCRYPTION_UNSPECIFIED;

  @Option(
      names = "--wireguard-port",
      paramLabel = "PORT",
      converter = PortNumber.class,
      description = "The UDP port of encrypted traffic. Open it first.")
  private int wireguardPort;

  @Option(
      names = "--vxlan-port",
      paramLabel = "PORT",
      converter = PortNumber.class,
      description = "The UDP port of the tunnels, which must be open only without encryption.")
  private int vxlanPort;

  @Option(
      names = "--timeout",
      paramLabel = "DURATION",
      defaultValue = "30s",
      converter = Timeout.class,
      description = "How long to wait for the nodes.")
  private Duration timeout = Duration.ZERO;

  @Override
  protected void execute() {
    GatewayClient gateway = gateway();
    NetworkSettingsStatus type = NetworkSettingsStatus.getDefaultInstance();
    NetworkSettings change =
        NetworkSettings.newBuilder()
            .setEncryption(encryption)
            .setWireguardPort(wireguardPort)
            .setVxlanPort(vxlanPort)
            .build();
    if (change.equals(NetworkSettings.getDefaultInstance())) {
      print(gateway.get(ApiRoute.GET_NETWORK_SETTINGS, type), NetworkSettingsCommand::text);
      return;
    }
    NetworkSettingsStatus status = gateway.call(ApiRoute.UPDATE_NETWORK_SETTINGS, change, type);
    long start = System.nanoTime();
    while (!isDone(status) && Duration.ofNanos(System.nanoTime() - start).compareTo(timeout) < 0) {
      Uninterruptibles.sleepUninterruptibly(POLL_INTERVAL);
      status = gateway.get(ApiRoute.GET_NETWORK_SETTINGS, type);
    }
    print(status, NetworkSettingsCommand::text);
    if (!isDone(status))
      throw new CommandException(
          ExitCode.UNKNOWN, "the settings are stored, but not in force on every node yet");
  }

  private static boolean isDone(NetworkSettingsStatus status) {
    return status.getPendingCount() == 0 && status.getStale().isEmpty();
  }

  private static String text(NetworkSettingsStatus status) {
    NetworkSettings settings = status.getSettings();
    var text = new StringJoiner("\n");
    text.add("encryption: " + HumanFormat.of(settings.getEncryption()))
        .add("WireGuard port: " + settings.getWireguardPort() + "/udp")
        .add("VXLAN port: " + settings.getVxlanPort() + "/udp");
    status.getPendingList().forEach(reason -> text.add("pending: " + escapeSingleLine(reason)));
    return text.toString();
  }

  static final class OnOrOff implements ITypeConverter<Encryption> {
    @Override
    public Encryption convert(String text) {
      return switch (text) {
        case "on" -> ENCRYPTION_ON;
        case "off" -> ENCRYPTION_OFF;
        default -> throw ArgumentConverters.expected("on or off", text);
      };
    }
  }

  /** The gateway checks the upper bound. Zero would mean no change. */
  static final class PortNumber implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      if (!text.matches("[1-9]\\d{0,4}"))
        throw ArgumentConverters.expected("a port's number", text);
      return Integer.parseInt(text);
    }
  }
}
