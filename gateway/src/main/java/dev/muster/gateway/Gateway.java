package dev.muster.gateway;

import static java.util.Objects.requireNonNull;

import dev.muster.gateway.access.AccessChanges;
import dev.muster.gateway.access.AccessList;
import dev.muster.gateway.agents.AgentTiming;
import dev.muster.gateway.agents.Agents;
import dev.muster.gateway.change.FileChanges;
import dev.muster.gateway.change.Provisions;
import dev.muster.gateway.change.Vault;
import dev.muster.gateway.commit.Commits;
import dev.muster.gateway.docker.Backend;
import dev.muster.gateway.docker.DockerApi;
import dev.muster.gateway.goal.DependantCanceller;
import dev.muster.gateway.join.Admission;
import dev.muster.gateway.lead.Front;
import dev.muster.gateway.lead.Leadership;
import dev.muster.gateway.lead.Membership;
import dev.muster.gateway.lead.Roles;
import dev.muster.gateway.lead.Roster;
import dev.muster.gateway.lead.Visit;
import dev.muster.gateway.restore.Backups;
import dev.muster.gateway.server.ApiServer;
import dev.muster.gateway.server.CallMeters;
import dev.muster.gateway.server.Revocations;
import dev.muster.gateway.watch.Watch;
import dev.muster.state.LedgerReplica;
import dev.muster.state.StateMember;
import dev.muster.state.model.Advisor;
import dev.muster.state.model.Kind;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.Identity;
import dev.muster.trust.Pem;
import dev.muster.trust.Role;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The gateway service. All its state is on this verticle's event loop. */
public final class Gateway extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(Gateway.class);
  private static final Duration CANCEL_INTERVAL = Duration.ofMillis(500);

  private final StateMember state;
  private final GatewayConfig config;
  private final Advisor scheduler;
  private final MeterRegistry metrics;
  private final Promise<Integer> listening = Promise.promise();
  private volatile @Nullable Watch watch;

  public Gateway(
      StateMember state, GatewayConfig config, Advisor scheduler, MeterRegistry metrics) {
    this.state = state;
    this.config = config;
    this.scheduler = scheduler;
    this.metrics = metrics;
  }

  /** The port that it listens on, once it does. */
  public Future<Integer> listening() {
    return listening.future();
  }

  /** Once it has started. */
  public Watch watch() {
    return requireNonNull(watch);
  }

  /** Its member of the ledger, and where the other managers find it. Once it has started. */
  public ManagerRecord offer() {
    return offer(listening().result());
  }

  @Override
  public Future<?> start() {
    return state.ledgerReplica(context).compose(this::begin).andThen(listening);
  }

  private Future<Integer> begin(LedgerReplica replica) {
    var commits = new Commits(replica, InstantSource.system());
    return serve(replica, commits)
        .map(ApiServer::port)
        // If the record cannot be written now, as on a full disk, it is tried again.
        .compose(
            port ->
                new Membership(vertx, replica, commits, offer(port))
                    .introduce()
                    .transform(done -> Future.succeededFuture(port)));
  }

  private ManagerRecord offer(int port) {
    return ManagerRecord.newBuilder()
        .setNodeId(config.manager().identity().name())
        .setMember(state.group().member())
        .setHost(config.advertised().get(0))
        .setGatewayPort(port)
        .setLedgerPort(state.address().ledgerPort())
        .setTunnelPort(state.address().tunnelPort())
        .build();
  }

  private Future<ApiServer> serve(LedgerReplica replica, Commits commits) {
    var leadership = new Leadership(context, replica);
    var front = new Front(vertx, leadership, config.manager());
    var roles = new Roles(vertx, replica, commits);
    Supplier<List<String>> gateways =
        () ->
            Stream.concat(addresses().stream(), Roster.of(replica.view()).gateways().stream())
                .distinct()
                .toList();
    var provisions =
        new Provisions(
            new SecureRandom(),
            config.addressPool(),
            config.mtu(),
            new Vault(config.authority().credentials().key()));
    var admission =
        new Admission(commits, config.authority(), gateways, config.certificateLifetime());
    var agents =
        new Agents(
            vertx,
            config.manager().identity().name(),
            replica,
            commits,
            leadership,
            roles,
            admission,
            provisions.vault(),
            AgentTiming.losingAfter(config.lostAfter()));
    var access = new AccessChanges(config.authority(), gateways);
    var backups = new Backups(vertx, replica.group(), commits, config.authority().credentials());
    var users = new AccessList(replica.view());
    var revocations = new Revocations(vertx, shown -> users.objection(shown, Instant.now()));
    var refused = new RefusedCommands();
    var api =
        new ClusterApi(
            vertx,
            replica,
            commits,
            agents,
            admission,
            access,
            roles,
            backups,
            provisions,
            scheduler,
            refused);
    keepFilesSwept(replica, leadership, commits);
    cancelDependants(replica, leadership, commits, new DependantCanceller());
    watch =
        new Watch(
            context,
            replica,
            agents,
            config.manager().identity().name(),
            config.addressPool(),
            metrics);
    var meters = new CallMeters(metrics);
    Identity self = config.manager().identity();
    var docker =
        new DockerApi(
            new Backend(
                vertx,
                api,
                replica.view(),
                commits,
                agents.images(),
                provisions,
                refused,
                self.name(),
                config.manager().authority()),
            meters);
    // The sockets come first, since an agent starts tasks that mount one as soon as it connects.
    return config
        .sockets()
        .<Future<?>>map(sockets -> sockets.listen(vertx, docker, front, this::socketCaller))
        .orElseGet(Future::succeededFuture)
        .compose(
            bound ->
                ApiServer.start(
                    vertx,
                    config.host(),
                    config.port(),
                    config.manager(),
                    (request, handler) -> front.admit(Visit.of(request), handler),
                    revocations,
                    api,
                    meters,
                    agents::mount,
                    docker));
  }

  private List<String> addresses() {
    return config.advertised().stream()
        .map(host -> (host.contains(":") ? "[" + host + "]" : host) + ":" + listening().result())
        .toList();
  }

  private X509Certificate socketCaller(String name) {
    X509Certificate own = config.manager().certificate();
    return config
        .authority()
        .certify(
            Role.ADMIN,
            name,
            own.getPublicKey(),
            List.of(),
            Duration.between(Instant.now(), Pem.expiry(own)));
  }

  private static void keepFilesSwept(
      LedgerReplica replica, Leadership leadership, Commits commits) {
    Runnable sweep =
        () -> {
          if (leadership.leads()) sweepFiles(commits);
        };
    sweep.run();
    leadership.onChange(sweep);
    replica.watch(
        touched -> {
          if (touched.records().stream()
              .anyMatch(key -> Kind.SERVICE.covers(key) || Kind.FILE.covers(key))) sweep.run();
        });
  }

  /** Time alone can fail a deploy, so this looks again and again. */
  private void cancelDependants(
      LedgerReplica replica, Leadership leadership, Commits commits, DependantCanceller canceller) {
    Future<?> looked =
        leadership.leads() && canceller.busy(replica.view())
            ? commits.apply(canceller::decide)
            : Future.succeededFuture();
    looked
        .onFailure(
            cause ->
                LOG.warn(
                    "Services that wait for others are not judged for now: {}", cause.getMessage()))
        .onComplete(
            done ->
                vertx.setTimer(
                    CANCEL_INTERVAL.toMillis(),
                    fired -> cancelDependants(replica, leadership, commits, canceller)));
  }

  private static void sweepFiles(Commits commits) {
    commits
        .apply(FileChanges::sweep)
        .onFailure(
            cause ->
                LOG.warn("Unused secrets and configs are kept for now: {}", cause.getMessage()));
  }
}
