package dev.muster.console.view;

import static dev.muster.api.v1.Cause.CAUSE_DATA_ELSEWHERE;
import static dev.muster.api.v1.Cause.CAUSE_MOVE_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_NODE_DOWN;
import static dev.muster.api.v1.Cause.CAUSE_NOT_ENCRYPTED;
import static dev.muster.api.v1.Cause.CAUSE_NO_ADDRESS;
import static dev.muster.api.v1.Cause.CAUSE_PORT_BLOCKED;
import static dev.muster.api.v1.Cause.CAUSE_PORT_IN_USE;
import static dev.muster.api.v1.Cause.CAUSE_PORT_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_START_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_VOLUME_BUSY;
import static dev.muster.api.v1.Health.HEALTH_FAILING;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceProblem;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The health of a stack's ports, volumes and networks. The API has none for them, so it follows
 * from the current problems of the services that use them, and from whether those run.
 */
record ResourceHealth(List<ServiceProblem> problems) {
  StatusBadge ofPort(Service service, Port port) {
    List<String> all = service.getPortsList().stream().map(ResourceHealth::number).toList();
    Predicate<Cause> has =
        cause -> messages(service, cause).anyMatch(text -> concerns(text, number(port), all));
    if (has.test(CAUSE_PORT_IN_USE)) return new StatusBadge(Tone.BAD, "taken");
    if (has.test(CAUSE_PORT_UNAVAILABLE)) return new StatusBadge(Tone.BAD, "not open");
    if (service.getRunning() > 0) return new StatusBadge(Tone.GOOD, "served");
    return new StatusBadge(
        service.getHealth() == HEALTH_FAILING ? Tone.BAD : Tone.QUIET, "no task");
  }

  /** The health of one of the service's volumes and host paths, all of which are given too. */
  StatusBadge ofVolume(Service service, String source, List<String> all) {
    Predicate<Cause> has =
        cause -> messages(service, cause).anyMatch(text -> concerns(text, source, all));
    if (has.test(CAUSE_DATA_ELSEWHERE)) return new StatusBadge(Tone.BAD, "out of reach");
    if (messages(service, CAUSE_START_FAILED).anyMatch(text -> names(text, source)))
      return new StatusBadge(Tone.BAD, "not mounted");
    // A task there may still be writing it.
    if (messages(service, CAUSE_NODE_DOWN).findAny().isPresent())
      return new StatusBadge(service.getRunning() > 0 ? Tone.WARN : Tone.BAD, "node down");
    if (has.test(CAUSE_MOVE_FAILED)) return new StatusBadge(Tone.WARN, "move failed");
    if (has.test(CAUSE_VOLUME_BUSY)) return new StatusBadge(Tone.BUSY, "busy");
    return service.getRunning() > 0
        ? new StatusBadge(Tone.GOOD, "mounted")
        : new StatusBadge(Tone.QUIET, "unused");
  }

  /** The health of one of the stack's networks, all of which are given too. */
  StatusBadge ofNetwork(List<Service> members, String network, List<String> all) {
    Predicate<Cause> has =
        cause ->
            members.stream()
                .flatMap(service -> messages(service, cause))
                .anyMatch(text -> concerns(text, network, all));
    if (has.test(CAUSE_PORT_BLOCKED)) return new StatusBadge(Tone.BAD, "blocked");
    if (has.test(CAUSE_NO_ADDRESS)) return new StatusBadge(Tone.BAD, "full");
    if (has.test(CAUSE_NOT_ENCRYPTED)) return new StatusBadge(Tone.WARN, "not encrypted");
    return new StatusBadge(Tone.GOOD, "no fault");
  }

  private Stream<String> messages(Service service, Cause cause) {
    return problems.stream()
        .filter(found -> found.getCurrent() || found.getRecurring())
        .filter(found -> found.getService().equals(service.getName()))
        .map(ServiceProblem::getProblem)
        .filter(problem -> problem.getCause() == cause)
        .map(Problem::getMessage);
  }

  /** A message that names none of the candidates concerns them all. */
  private static boolean concerns(String message, String name, List<String> candidates) {
    return names(message, name) || candidates.stream().noneMatch(one -> names(message, one));
  }

  private static boolean names(String message, String name) {
    String word = "(?<![\\w.-])" + Pattern.quote(name) + "(?![\\w-]|\\.\\w)";
    return Pattern.compile(word).matcher(message).find();
  }

  private static String number(Port port) {
    return Integer.toString(port.getPublished());
  }
}
