package dev.muster.model.query;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import dev.muster.model.ApiException;
import dev.muster.model.access.CallerScope;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.NetworkRecord;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What a name given by a user refers to: a service, a stack or a task, tried in that order. An
 * empty name means all services, and "stack:NAME" only the stack.
 *
 * @param task present if the target is a single task
 */
public record QueryTarget(Scope scope, List<ServiceView> services, Optional<TaskView> task) {
  /** The kind of thing that the name refers to. */
  public enum Scope {
    CLUSTER,
    STACK,
    SERVICE,
    TASK
  }

  private static final int MAX_NAMES_SHOWN = 10;

  /** Resolves a name among the caller's services, or throws an {@link ApiException}. */
  public static QueryTarget of(CallerScope caller, String name) {
    return find(caller, name).orElseThrow(() -> unknown(caller, "stack, service or task", name));
  }

  public static Optional<QueryTarget> find(CallerScope caller, String name) {
    ClusterView view = caller.view();
    if (name.isEmpty())
      return Optional.of(new QueryTarget(Scope.CLUSTER, caller.services(), Optional.empty()));
    Optional<ServiceView> service = view.service(name).filter(caller::sees);
    if (service.isPresent())
      return Optional.of(new QueryTarget(Scope.SERVICE, List.of(service.get()), Optional.empty()));
    String stackName = ObjectNames.nameIn(name);
    List<ServiceView> stack = inStack(view, stackName);
    if (!stack.isEmpty() && caller.includes(stackName))
      return Optional.of(new QueryTarget(Scope.STACK, stack, Optional.empty()));
    return findTask(caller, name)
        .flatMap(
            task ->
                view.service(task.service())
                    .map(owner -> new QueryTarget(Scope.TASK, List.of(owner), Optional.of(task))));
  }

  public static ServiceView service(ClusterView view, String name) {
    return service(CallerScope.unlimited(view), name);
  }

  /**
   * Like {@link #service(ClusterView, String)}, with errors that name only the caller's services.
   */
  public static ServiceView service(CallerScope caller, String name) {
    return caller
        .view()
        .service(name)
        .filter(caller::sees)
        .orElseThrow(() -> unknown(caller, "service", name));
  }

  /** The service of this name or else the stack's, without those that are being removed. */
  public static List<ServiceView> liveServices(CallerScope caller, String name) {
    QueryTarget target =
        find(caller, name)
            .filter(found -> found.scope == Scope.SERVICE || found.scope == Scope.STACK)
            .orElseThrow(() -> unknown(caller, "stack or service", name));
    List<ServiceView> live =
        target.services.stream().filter(service -> !service.removed()).toList();
    if (live.isEmpty()) throw ApiException.refused(name + " is being removed");
    return live;
  }

  /** Finds a node by id or by name. */
  public static NodeView node(ClusterView view, String name) {
    return view.node(name)
        .or(() -> view.nodes().stream().filter(node -> node.name().equals(name)).findFirst())
        .orElseThrow(() -> notFound("node", name, view.nodes().stream().map(NodeView::name)));
  }

  public static NetworkRecord network(ClusterView view, String name) {
    Stream<String> known = view.all(RecordKind.NETWORK).stream().map(RecordKind.NETWORK::name);
    return view.find(RecordKind.NETWORK, name).orElseThrow(() -> notFound("network", name, known));
  }

  public static List<ServiceView> stack(ClusterView view, String name) {
    return stack(CallerScope.unlimited(view), name);
  }

  public static List<ServiceView> stack(CallerScope caller, String name) {
    caller.requireStack(name);
    List<ServiceView> services = inStack(caller.view(), name);
    if (services.isEmpty())
      throw notFound("stack", name, caller.services().stream().map(ServiceView::stack));
    return services;
  }

  /** The service's tasks within this target, by slot and then oldest first. */
  public List<TaskView> tasksOf(ClusterView view, ServiceView service) {
    if (task.isPresent()) return List.of(task.get());
    return view.tasksOf(service.name()).stream()
        .sorted(comparing(TaskView::slot).thenComparing(PreStartRuns.inOrderOfRunning(view)))
        .toList();
  }

  private static List<ServiceView> inStack(ClusterView view, String name) {
    if (name.isEmpty()) return List.of();
    return view.services().stream().filter(service -> service.stack().equals(name)).toList();
  }

  private static ApiException unknown(CallerScope caller, String what, String name) {
    if (ObjectNames.isStackTarget(name)) {
      String stack = ObjectNames.nameIn(name);
      return caller.includes(stack)
          ? notFound("stack", stack, caller.services().stream().map(ServiceView::stack))
          : caller.outside(stack);
    }
    if (!caller.includes(name) && !caller.ownsName(name)) return caller.outside(name);
    return notFound(what, name, caller.services().stream().map(ServiceView::name));
  }

  /** Finds a task by id, id prefix or name, or by SERVICE.SLOT for the slot's newest task. */
  private static Optional<TaskView> findTask(CallerScope caller, String name) {
    ClusterView view = caller.view();
    List<TaskView> tasks =
        view.servicesWithTasks().stream()
            .filter(service -> !caller.isLimited() || view.hasService(service, caller::sees))
            .flatMap(service -> view.tasksOf(service).stream())
            .toList();
    Optional<TaskView> inSlot =
        tasks.stream()
            .filter(task -> !task.isOneOff() && task.name().equals(name + "." + task.id()))
            .max(TaskView.OLDEST_FIRST);
    if (inSlot.isPresent()) return inSlot;
    List<TaskView> matches = tasks.stream().filter(task -> hasPrefix(task, name)).toList();
    if (matches.size() > 1)
      throw ApiException.invalid(
          "'%s' fits several tasks: %s"
              .formatted(name, abbreviatedList(matches.stream().map(TaskView::name))));
    return matches.stream().findFirst();
  }

  /** Whether the prefix starts the task's id, or starts its name and reaches into the id. */
  private static boolean hasPrefix(TaskView task, String prefix) {
    if (task.id().startsWith(prefix)) return true;
    return task.name().startsWith(prefix)
        && prefix.length() > task.name().length() - task.id().length();
  }

  private static ApiException notFound(String what, String name, Stream<String> known) {
    String names = abbreviatedList(known);
    String none = what.matches("node|network") ? "" : "; nothing is deployed";
    String hint = names.isEmpty() ? none : "; there is " + names;
    return ApiException.notFound("there is no " + what + " named '" + name + "'" + hint);
  }

  private static String abbreviatedList(Stream<String> names) {
    List<String> all = names.filter(name -> !name.isEmpty()).distinct().toList();
    return all.stream()
        .limit(MAX_NAMES_SHOWN)
        .collect(joining(", ", "", all.size() > MAX_NAMES_SHOWN ? ", and more" : ""));
  }
}
