package dev.muster.simulation;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.Cause.CAUSE_DATA_ELSEWHERE;
import static dev.muster.simulation.InvariantViolation.Promise.THE_SAME_INPUT_CHANGES_NOTHING;

import dev.muster.api.v1.AbandonSlotRequest;
import dev.muster.api.v1.Availability;
import dev.muster.api.v1.CancelVolumeMoveRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.EndMaintenanceRequest;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.MoveVolumesRequest;
import dev.muster.api.v1.RemoveNodeRequest;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.api.v1.StartMaintenanceRequest;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.model.access.CallerScope;
import dev.muster.model.command.CanaryPromotion;
import dev.muster.model.command.ChangeContext;
import dev.muster.model.command.DeployPlanner;
import dev.muster.model.command.MaintenanceChanges;
import dev.muster.model.command.NodeAdminChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.command.ServiceChanges;
import dev.muster.model.command.StackRollback;
import dev.muster.model.command.StackSpecValidator;
import dev.muster.model.command.StopAndStart;
import dev.muster.model.command.SubnetAllocator;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.run.OneOffRuns;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.volume.VolumeMovePlanner;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.Subnet;
import dev.muster.scheduler.plan.Scheduler;
import dev.muster.trust.Keyring;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;

/** Simulated users, who send random commands to the gateway and wait for the results of some. */
final class SimUsers {
  private static final BatchAuthor USER = new BatchAuthor("user", true);

  /** The slots for which a user has given up the promises about data. */
  final Set<String> abandoned = new HashSet<>();

  final ChangeContext provisions;

  private final Simulation sim;
  private final SimRandom dice;
  private final StackGenerator files;
  private final List<String> stacks;
  // That of the gateway which is deciding on a command.
  private Keyring keyring = Keyring.of(SimAuthorities.get(0));

  SimUsers(Simulation sim) {
    this.sim = sim;
    dice = sim.dice;
    files = new StackGenerator(dice);
    provisions =
        new ChangeContext(
            dice.random,
            Subnet.parse(SubnetAllocator.DEFAULT_POOL),
            /* mtu= */ 0,
            new SecretCipher(() -> keyring));
    stacks = StackGenerator.STACKS.subList(0, dice.any(1, 1, 2));
  }

  void sendAnything() {
    Optional<ServiceView> found = dice.anyOf(sim.quorum.truth.services());
    if (found.isEmpty() || dice.between(0, 4) < 2) {
      DeployRequest request = files.next(dice.any(stacks));
      send("deploys", request, deploy(request));
    } else if (dice.oneIn(4)) {
      changeNode(dice.any(sim.hosts));
    } else {
      changeService(found.get());
    }
  }

  void moveData() {
    String service = ObjectNames.scoped(dice.any(stacks), "db");
    String node = dice.any(sim.hosts).id;
    int slot = dice.any(1, 1, 1, 2);
    if (dice.oneIn(4)) {
      SimHost drained = dice.any(sim.hosts);
      drained.disturbed = true;
      var drain =
          UpdateNodeRequest.newBuilder()
              .setNode(drained.id)
              .setAvailability(AVAILABILITY_DRAIN)
              .setMoveData(true)
              .build();
      send(
          "drains with data",
          drained.id,
          proposal -> new VolumeMovePlanner(proposal, dice.random).drain(drain));
    } else {
      var move =
          MoveVolumesRequest.newBuilder().setService(service).setSlot(slot).setNode(node).build();
      send("moves data", move, proposal -> new VolumeMovePlanner(proposal, dice.random).move(move));
    }
    if (dice.oneIn(5))
      sim.time.after(
          dice.between(1, 10_000),
          () -> send("cancels a move", service, cancelMove(service, slot)));
  }

  Function<Proposal, ChangeResponse> cancelMove(String service, int slot) {
    var request = CancelVolumeMoveRequest.newBuilder().setService(service).setSlot(slot).build();
    return proposal -> new VolumeMovePlanner(proposal, dice.random).cancel(request);
  }

  /** Makes the change through some gateway. Neither function is called if that one dies. */
  void send(
      SimGateway gateway,
      Function<Proposal, ChangeResponse> command,
      Consumer<ChangeResponse> done,
      Runnable failed) {
    Function<Proposal, ChangeResponse> withKeys =
        proposal -> {
          keyring = gateway.manager.keyring;
          return command.apply(proposal);
        };
    gateway.life.after(dice.delay(), () -> gateway.commits.make(USER, withKeys, done, failed));
  }

  Function<Proposal, ChangeResponse> deploy(DeployRequest request) {
    // It is dear, and only guards against files that no gateway would take.
    if (dice.oneIn(20)) StackSpecValidator.validate(request.getStack(), request.getSpec());
    return proposal -> {
      ChangeResponse response = new DeployPlanner(proposal, request, provisions).decide(Map.of());
      if (dice.oneIn(3)) requireNoSecondChange(proposal, request);
      return response;
    };
  }

  Function<Proposal, ChangeResponse> abandon(TaskView task) {
    String service = task.record().getService();
    abandoned.add(service + "." + task.slot());
    var request = AbandonSlotRequest.newBuilder().setService(service).setSlot(task.slot()).build();
    return proposal -> new ServiceChanges(proposal).abandon(request);
  }

  private void changeService(ServiceView service) {
    String name = service.name();
    var scale = ScaleServiceRequest.newBuilder().setService(name).setReplicas(dice.between(0, 4));
    var rollback = RollbackServiceRequest.newBuilder().setService(name);
    switch (dice.between(0, 12)) {
      case 0, 1 -> change("scales", scale, changes -> changes.scale(scale.build()));
      case 2 -> change("restarts", name, changes -> changes.restart(name));
      case 3 -> change("rolls back", name, changes -> changes.rollBack(rollback.build()));
      case 4 -> change("removes a service", name, changes -> changes.removeService(name));
      case 5 -> change("removes a stack", name, changes -> changes.removeStack(service.stack()));
      case 6 ->
          send(
              "rolls a stack back",
              service.stack(),
              proposal -> new StackRollback(proposal, service.stack()).decide(provisions));
      case 8 -> changeEach("promotes", service.stack(), CanaryPromotion::decide);
      case 9 -> changeEach("stops", dice.any(name, service.stack()), StopAndStart::stop);
      case 10 -> changeEach("starts", dice.any(name, service.stack()), StopAndStart::start);
      case 7 -> {
        int deploy = dice.between(1, 4);
        send(
            "returns to a deploy",
            service.stack() + " " + deploy,
            proposal -> {
              var response =
                  new StackRollback(proposal, service.stack()).returnTo(deploy, provisions);
              sim.quorum.releases.requireReturned(proposal, service.stack(), deploy);
              return response;
            });
      }
      case 11 -> runCommand(name);
      default ->
          dice.anyOf(sim.quorum.truth.blockedTasks())
              .filter(task -> task.record().getHeldBy() == CAUSE_DATA_ELSEWHERE)
              .ifPresent(task -> send("abandons", task.name(), abandon(task)));
    }
  }

  private void runCommand(String service) {
    String id = ObjectNames.newId(dice.random);
    var start = ExecStart.newBuilder().setTarget(service).build();
    send(
        "runs a command",
        service,
        proposal -> {
          OneOffRuns.create(proposal, CallerScope.unlimited(proposal.view()), id, start);
          return ChangeResponse.getDefaultInstance();
        });
    sim.time.after(dice.between(1, 15_000), () -> send("hangs up", service, SimUsers::hangUp));
  }

  /** As the leader does once no client of a command is connected. */
  static ChangeResponse hangUp(Proposal proposal) {
    OneOffRuns.stopAbandoned(proposal, Set.of());
    return ChangeResponse.getDefaultInstance();
  }

  private void changeNode(SimHost host) {
    if (dice.oneIn(4)) {
      var scheduler = new Scheduler(dice.random);
      send("rebalances", "", proposal -> new NodeAdminChanges(proposal).rebalance(scheduler));
      return;
    }
    host.disturbed = true;
    if (host != sim.hosts.get(0) && dice.oneIn(5)) {
      var request = RemoveNodeRequest.newBuilder().setNode(host.id).setForce(true).build();
      send("removes a node", host.id, proposal -> new NodeAdminChanges(proposal).remove(request));
      return;
    }
    if (dice.oneIn(2)) {
      startMaintenance(host);
      return;
    }
    Availability availability =
        dice.any(AVAILABILITY_ACTIVE, AVAILABILITY_PAUSE, AVAILABILITY_DRAIN, AVAILABILITY_DRAIN);
    send("updates a node", host.id + " " + availability, setAvailability(host.id, availability));
  }

  /** A reboot is left to the faults, so that it may come at any step. */
  private void startMaintenance(SimHost host) {
    var request =
        StartMaintenanceRequest.newBuilder()
            .setNode(host.id)
            .setHold(dice.oneIn(4))
            .setJobTimeout(ProtoTimes.proto(Duration.ofSeconds(dice.any(0, 10))))
            .build();
    send("starts a maintenance", host.id, proposal -> MaintenanceChanges.start(proposal, request));
    if (dice.oneIn(2)) return;
    var end = EndMaintenanceRequest.newBuilder().setNode(host.id).build();
    sim.time.after(
        dice.between(1, 20_000),
        () ->
            send("ends a maintenance", host.id, proposal -> MaintenanceChanges.end(proposal, end)));
  }

  static Function<Proposal, ChangeResponse> setAvailability(String id, Availability availability) {
    var request = UpdateNodeRequest.newBuilder().setNode(id).setAvailability(availability).build();
    return proposal -> new NodeAdminChanges(proposal).update(request);
  }

  private void changeEach(
      String what, String target, BiFunction<Proposal, List<ServiceView>, ChangeResponse> change) {
    send(
        what,
        target,
        proposal ->
            change.apply(
                proposal,
                QueryTarget.liveServices(CallerScope.unlimited(proposal.view()), target)));
  }

  private void change(String what, Object detail, Function<ServiceChanges, ChangeResponse> change) {
    send(what, detail, proposal -> change.apply(new ServiceChanges(proposal)));
  }

  void send(String what, Object detail, Function<Proposal, ChangeResponse> command) {
    SimGateway gateway = sim.gateway();
    if (!gateway.listens()) return;
    sim.trace.note(USER.name(), what, detail);
    send(
        gateway,
        command,
        response -> {
          if (response.getWait().getGoalsCount() > 0)
            new SimWaiter(sim, gateway, response.getWait(), Duration.ofSeconds(30)).begin();
        },
        () -> {});
  }

  private void requireNoSecondChange(Proposal first, DeployRequest request) {
    ClusterView after = first.view().copy();
    after.apply(after.index() + 1, first.toBatch().getWritesList());
    var second = new Proposal(after, first.now().plusSeconds(1));
    new DeployPlanner(second, request, provisions).decide(Map.of());
    THE_SAME_INPUT_CHANGES_NOTHING.require(
        second.isEmpty(), "a second deploy writes %s", second.toBatch());
  }
}
