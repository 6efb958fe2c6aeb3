package dev.muster.cli.server;

import static dev.muster.cli.CommandException.failure;
import static java.util.Objects.requireNonNull;

import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.GatewayListFile;
import dev.muster.cli.server.ServerOptionConverters.Host;
import dev.muster.cli.server.ServerOptionConverters.Mtu;
import dev.muster.cli.server.ServerOptionConverters.PortNumber;
import dev.muster.cli.server.ServerOptionConverters.PositiveDuration;
import dev.muster.cli.server.ServerOptionConverters.SubnetRange;
import dev.muster.dockerapi.DockerSocketServer;
import dev.muster.gateway.Gateway;
import dev.muster.gateway.GatewayConfig;
import dev.muster.gateway.restore.GenerationClient;
import dev.muster.model.command.SubnetAllocator;
import dev.muster.protocol.v1.ManagerGeneration;
import dev.muster.rules.Subnet;
import dev.muster.scheduler.SchedulerFactory;
import dev.muster.state.LocalStateHost;
import dev.muster.state.StateEndpoint;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.ManagerKeyStore;
import io.vertx.core.Future;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "gateway",
    description = {
      "Run the gateway alone, with the ledger and Hazelcast.",
      "Founds a cluster in $MUSTER_HOME if there is none."
    },
    footer = {"  muster gateway --advertise 192.0.2.10"})
final class GatewayCommand extends BaseServerCommand {
  @Mixin private final Options gateway = new Options();

  @Mixin private final AdvertiseOption advertise = new AdvertiseOption();

  GatewayCommand() {
    super(7380);
  }

  @Override
  void acquireLocks(ServerHome home) throws IOException {
    home.lockForWriting("gateway");
  }

  @Override
  String start(ServerProcess server, ServerHome home) throws IOException {
    Options.Started started =
        gateway.start(server, home, environment, advertise.givenOrSaved(home));
    String message = new SupersededMarker(home).message();
    server.exitOnFailure(started.superseded().compose(restored -> Future.failedFuture(message)));
    return "gateway, API at " + started.url();
  }

  /** The gateway's options, and the code that starts it, the ledger and Hazelcast. */
  static final class Options {
    /**
     * A running gateway.
     *
     * @param url the API's advertised URL
     * @param managerRecord the addresses at which other managers reach this manager
     * @param superseded completes if the cluster was restored without this manager
     */
    record Started(
        LocalStateHost state,
        URI url,
        ManagerRecord managerRecord,
        Future<ManagerGeneration> superseded) {}

    @Option(
        names = "--listen",
        order = 11,
        paramLabel = "IP",
        converter = Host.class,
        description = "The address that the cluster's TLS ports listen on.")
    private String listen = "0.0.0.0";

    @Option(
        names = "--port",
        order = 12,
        paramLabel = "PORT",
        converter = PortNumber.class,
        description = "For REST, gRPC and agents.")
    private int port = 7377;

    @Option(
        names = "--ledger-port",
        order = 13,
        paramLabel = "PORT",
        converter = PortNumber.class,
        description = "For the ledger; open to managers only.")
    private int ledgerPort = 7378;

    @Option(
        names = "--state-port",
        order = 14,
        paramLabel = "PORT",
        converter = PortNumber.class,
        description = "For the tunnel to Hazelcast; open to managers only.")
    private int statePort = 7379;

    @Option(
        names = "--address-pool",
        order = 15,
        paramLabel = "RANGE",
        defaultValue = SubnetAllocator.DEFAULT_POOL,
        converter = SubnetRange.class,
        description = "Where networks get their subnets.")
    private @Nullable Subnet addressPool;

    @Option(
        names = "--mtu",
        order = 15,
        paramLabel = "BYTES",
        converter = Mtu.class,
        showDefaultValue = Visibility.NEVER,
        description =
            "Of new networks, where the path between nodes is narrower than their links. Default: 1450, or 50 below a node's link.")
    private int mtu;

    @Option(
        names = "--lost-after",
        order = 16,
        paramLabel = "TIME",
        defaultValue = "5500ms",
        converter = PositiveDuration.class,
        description = "How long a node may be silent before its tasks are replaced.")
    private Duration lostAfter = Duration.ZERO;

    @Option(
        names = "--certificate-lifetime",
        order = 17,
        paramLabel = "TIME",
        defaultValue = "2160h",
        converter = PositiveDuration.class,
        description = "Of nodes' certificates, which are renewed halfway.")
    private Duration certificateLifetime = Duration.ZERO;

    Started start(
        ServerProcess server,
        ServerHome home,
        CommandEnvironment environment,
        Optional<String> advertise)
        throws IOException {
      var marker = new SupersededMarker(home);
      if (marker.exists()) throw failure(marker.message());
      var sockets = new DockerSocketServer(home.folder(), home.engineAddress(environment));
      String local = HostAddresses.localAddressFor(listen);
      List<String> found =
          local.equals(listen) ? List.of(listen) : HostAddresses.externalAddresses();
      List<String> advertised =
          advertise.map(List::of).orElse(found.isEmpty() ? List.of(local) : found);
      Set<String> hosts = new TreeSet<>(List.of("localhost", HostAddresses.LOOPBACK, "::1", local));
      hosts.addAll(advertised);
      ManagerKeyStore keys = home.initManager(hosts);
      server.runOnShutdown(keys::close);
      Future<Map<String, ManagerGeneration>> others =
          new GenerationClient(server.vertx(), keys.credentials())
              .ask(GatewayListFile.others(home.folder()));
      var address = new StateEndpoint(listen, ledgerPort, statePort);
      LocalStateHost state =
          ServerProcess.await(
              "cannot open the cluster's state",
              LocalStateHost.start(
                  server.vertx(), home.ledgerDir(), keys.credentials(), address, server.metrics()));
      server.onShutdown(state::close);
      for (ManagerGeneration other :
          ServerProcess.await("cannot ask the other managers", others).values()) {
        if (other.getGeneration() <= state.membership().generation()) continue;
        marker.write(other);
        throw failure(marker.message());
      }

      var config =
          new GatewayConfig(
              keys,
              listen,
              port,
              advertised,
              requireNonNull(addressPool),
              mtu,
              lostAfter,
              certificateLifetime,
              List.of(sockets));
      var gateway = new Gateway(state, config, SchedulerFactory.preview(), server.metrics());
      gateway.superseded().onSuccess(marker::write);
      server.deploy("cannot listen on " + listen + ":" + port + " (--port)", gateway);
      server.readyWhen("quorum", () -> !state.membership().status().leaderless());
      server.exposeClusterMetrics(
          gateway, () -> state.membership().status().isLeader(), home.holdsLock("agent"));
      int bound = gateway.listening().result();
      home.writeAddresses(
          HostAddresses.url(local, bound),
          new StateEndpoint(local, state.address().ledgerPort(), state.address().tunnelPort()));
      return new Started(
          state,
          HostAddresses.url(advertised.get(0), bound),
          gateway.managerRecord(),
          gateway.superseded());
    }
  }
}
