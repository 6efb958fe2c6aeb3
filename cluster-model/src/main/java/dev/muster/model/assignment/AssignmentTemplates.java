package dev.muster.model.assignment;

import static java.util.stream.Collectors.toMap;

import com.google.common.collect.Maps;
import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.model.placement.DrainPeriod;
import dev.muster.model.placement.RequiredHostPaths;
import dev.muster.model.placement.VolumeConflicts;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.ServiceView;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import dev.muster.rules.ResourceNames;
import dev.muster.rules.TemplateExpander;
import dev.muster.rules.TemplateVariables;
import dev.muster.store.v1.HostPathRecord;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Builds the templates in a node's assignments from the revisions that its tasks were made from.
 */
final class AssignmentTemplates {
  private record OnNode(long template, String nodeId, List<Port> hostPorts, DrainPeriod drain)
      implements DerivedCache.Question<Template> {}

  private record OnAnyNode(long template, DrainPeriod drain)
      implements DerivedCache.Question<Template> {}

  private record Draining(long template) implements DerivedCache.Question<DrainPeriod> {}

  private record Polled() implements DerivedCache.Question<Boolean> {}

  private AssignmentTemplates() {}

  static String id(TaskRecord task) {
    return task.getService() + "." + task.getTemplate();
  }

  /**
   * The task's template. Its revision is zero if the task's spec no longer exists.
   */
  static Template of(ClusterView view, TaskRecord task) {
    DrainPeriod drain =
        (restsOnTasks(view, task.getService()) ? view.ofTasks() : view.ofSpecs())
            .get(
                task.getService(),
                new Draining(task.getTemplate()),
                () -> DrainPeriod.of(view, task));
    var question = new OnNode(task.getTemplate(), task.getNodeId(), task.getHostPortsList(), drain);
    return view.ofSpecs().get(task.getService(), question, () -> onNode(view, task, drain));
  }

  /**
   * Whether a template depends on the service's other tasks, as its drain does behind Traefik.
   */
  static boolean restsOnTasks(ClusterView view, String service) {
    return view.ofSpecs()
        .get(
            service,
            new Polled(),
            () ->
                view.service(service)
                    .filter(found -> DrainPeriod.behindTraefik(found.spec()))
                    .isPresent());
  }

  private static Template onNode(ClusterView view, TaskRecord task, DrainPeriod drain) {
    Template.Builder template =
        view
            .ofSpecs()
            .get(
                task.getService(),
                new OnAnyNode(task.getTemplate(), drain),
                () -> build(view, task, drain))
            .toBuilder()
            .addAllHostPorts(task.getHostPortsList());
    view.node(task.getNodeId())
        .ifPresent(
            node -> template.setNodeName(node.name()).setNodePlatform(node.facts().getPlatform()));
    return template.build();
  }

  private static Template build(ClusterView view, TaskRecord task, DrainPeriod drain) {
    Optional<ServiceView> service = view.service(task.getService());
    RevisionRecord revision =
        service
            .flatMap(found -> found.revisionOf(task.getTemplate()))
            .orElse(RevisionRecord.getDefaultInstance());
    ServiceSpec spec = revision.getSpec();

    Template.Builder template =
        Template.newBuilder()
            .setId(id(task))
            .setService(task.getService())
            .setTask(TaskTemplates.complete(spec.getTemplate()))
            .setImage(revision.getImage())
            .setRevision(revision.getNumber())
            .setRestartPolicy(ServiceSpecs.restartPolicy(spec))
            .setMinDrain(ProtoTimes.proto(drain.least()))
            .setMaxDrain(ProtoTimes.proto(drain.most()))
            .putAllServiceLabels(spec.getLabelsMap())
            .addAllDeclaredVolumes(
                VolumeConflicts.declared(revision).stream().map(Mount::getTarget).toList())
            .setGlobal(ServiceSpecs.global(spec));
    for (FileMount file : template.getTask().getFilesList())
      template.addContents(
          revision.getContentsOrDefault(ResourceNames.file(file.getKind(), file.getName()), ""));
    service.ifPresent(
        found ->
            template
                .setStack(found.stack())
                .setServiceId(found.record().getId())
                .addAllRoutes(routes(found, revision))
                .putAllHostPaths(
                    Maps.transformValues(
                        RequiredHostPaths.required(found.record(), spec),
                        HostPathRecord::getKind)));
    return template.build();
  }

  /**
   * The container's host name, or empty if the engine chooses it.
   */
  static String hostname(ClusterView view, TaskRecord task, RevisionRecord revision) {
    String hostname = revision.getSpec().getTemplate().getContainer().getHostname();
    if (!hostname.contains("{{")) return hostname;
    var bare =
        TaskTemplate.newBuilder()
            .setContainer(ContainerSettings.newBuilder().setHostname(hostname))
            .build();
    try {
      return TemplateExpander.expand(
              bare,
              TemplateVariables.of(of(view, task), task.getSlot(), task.getId(), task.getNodeId()))
          .getContainer()
          .getHostname();
    } catch (IllegalArgumentException tooLarge) {
      // The task's agent will report that it cannot start.
      return "";
    }
  }

  /**
   * Maps the service's current ingress ports to tasks of this revision. While a rollout changes a target port, old tasks keep theirs; while it changes a published port, they serve the new one.
   */
  static List<Port> routes(ServiceView service, RevisionRecord revision) {
    List<Port> own =
        revision.getPortsList().stream().filter(port -> !PublishedPorts.hostMode(port)).toList();
    Map<Port, Port> byOuterSide =
        own.stream().collect(toMap(PublishedPorts::withoutTarget, port -> port));
    List<Port> routes = new ArrayList<>();
    for (Port port : service.current().getPortsList()) {
      if (PublishedPorts.hostMode(port)) continue;
      Port kept = byOuterSide.get(PublishedPorts.withoutTarget(port));
      if (kept != null) routes.add(kept);
      else if (own.stream()
          .anyMatch(
              old ->
                  old.getTarget() == port.getTarget() && old.getProtocol() == port.getProtocol()))
        routes.add(port);
    }
    return routes;
  }
}
