package dev.muster.model.assignment;

import static java.util.stream.Collectors.toMap;

import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.model.placement.DrainPeriod;
import dev.muster.model.placement.VolumeConflicts;
import dev.muster.model.spec.PortSources;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.ServiceView;
import dev.muster.protocol.v1.RestrictedPort;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.PlaceholderExpander;
import dev.muster.rules.PlaceholderValues;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Builds the templates in a node's assignments from its tasks' revisions. */
final class AssignmentTemplates {
  private record NodeTemplateKey(
      long template, String nodeId, List<Port> hostPorts, DrainPeriod drain)
      implements DerivedCache.CacheKey<Template> {}

  private record BaseTemplateKey(long template, DrainPeriod drain)
      implements DerivedCache.CacheKey<Template> {}

  private record DrainPeriodKey(long template) implements DerivedCache.CacheKey<DrainPeriod> {}

  private record BehindTraefikKey() implements DerivedCache.CacheKey<Boolean> {}

  private AssignmentTemplates() {}

  static String id(TaskRecord task) {
    return task.getService() + (task.hasRun() ? "." + task.getId() : "") + "." + task.getTemplate();
  }

  /** The task's template. Its revision is zero if the task's spec no longer exists. */
  static Template of(ClusterView view, TaskRecord task) {
    String service = task.getService();
    DerivedCache cache = dependsOnTasks(view, service) ? view.taskCache() : view.specCache();
    DrainPeriod drain =
        cache.get(
            service, new DrainPeriodKey(task.getTemplate()), () -> DrainPeriod.of(view, task));
    var key =
        new NodeTemplateKey(task.getTemplate(), task.getNodeId(), task.getHostPortsList(), drain);
    Template template = view.specCache().get(service, key, () -> buildForNode(view, task, drain));
    return task.hasRun() ? RunTemplates.of(view, task, template) : template;
  }

  /** Whether a template depends on the service's other tasks, as its drain does behind Traefik. */
  static boolean dependsOnTasks(ClusterView view, String service) {
    Supplier<Boolean> behindTraefik =
        () -> view.hasService(service, found -> DrainPeriod.behindTraefik(found.spec()));
    return view.specCache().get(service, new BehindTraefikKey(), behindTraefik);
  }

  private static Template buildForNode(ClusterView view, TaskRecord task, DrainPeriod drain) {
    var key = new BaseTemplateKey(task.getTemplate(), drain);
    Template base = view.specCache().get(task.getService(), key, () -> build(view, task, drain));
    Template.Builder template = base.toBuilder().addAllHostPorts(task.getHostPortsList());
    view.node(task.getNodeId())
        .ifPresent(
            node -> template.setNodeName(node.name()).setNodePlatform(node.facts().getPlatform()));
    return template.build();
  }

  private static Template build(ClusterView view, TaskRecord task, DrainPeriod drain) {
    ServiceView service = view.service(task.getService()).orElse(null);
    RevisionRecord revision = RevisionRecord.getDefaultInstance();
    if (service != null) revision = service.revisionOf(task.getTemplate()).orElse(revision);
    ServiceSpec spec = revision.getSpec();

    Template.Builder template =
        Template.newBuilder()
            .setId(id(task.toBuilder().clearRun().build()))
            .setService(task.getService())
            .setTask(TaskTemplates.withDefaults(spec.getTemplate()))
            .setImage(revision.getImage())
            .setRevision(revision.getNumber())
            .setRestartPolicy(ServiceSpecs.restartPolicy(spec))
            .setMinDrain(ProtoTimes.proto(drain.min()))
            .setMaxDrain(ProtoTimes.proto(drain.max()))
            .putAllServiceLabels(spec.getLabelsMap())
            .addAllDeclaredVolumes(
                VolumeConflicts.declared(revision).stream().map(Mount::getTarget).toList())
            .setGlobal(ServiceSpecs.isGlobal(spec));
    if (revision.hasVolumeGrants()) template.setVolumeGrants(revision.getVolumeGrants());
    for (FileMount file : template.getTask().getFilesList())
      template.addContents(
          revision.getContentsOrDefault(ObjectNames.file(file.getKind(), file.getName()), ""));
    if (service == null) return template.build();
    service
        .requiredHostPaths(spec)
        .forEach((path, found) -> template.putHostPaths(path, found.getKind()));
    return template
        .addAllRestrictedPorts(restrictedHostPorts(service, revision))
        .setStack(service.stack())
        .setServiceId(service.id())
        .addAllRoutes(routes(service, revision))
        .build();
  }

  /**
   * The current list of sources holds for old tasks too, unless the service has dropped their port.
   */
  private static List<RestrictedPort> restrictedHostPorts(
      ServiceView service, RevisionRecord revision) {
    List<RestrictedPort> restricted = new ArrayList<>();
    for (Port port : revision.getPortsList()) {
      if (!PublishedPorts.hostMode(port)) continue;
      boolean kept =
          service.current().getPortsList().stream()
              .anyMatch(now -> PublishedPorts.overlap(now, port));
      List<String> sources = PortSources.of(kept ? service.spec() : revision.getSpec(), port);
      if (!sources.isEmpty())
        restricted.add(
            RestrictedPort.newBuilder().setPort(port).addAllAllowedSources(sources).build());
    }
    return restricted;
  }

  /** The container's host name, or empty if the engine chooses it. */
  static String hostname(ClusterView view, TaskRecord task, RevisionRecord revision) {
    String hostname = revision.getSpec().getTemplate().getContainer().getHostname();
    if (!hostname.contains("{{")) return hostname;
    var bare =
        TaskTemplate.newBuilder()
            .setContainer(ContainerSettings.newBuilder().setHostname(hostname))
            .build();
    try {
      var variables =
          PlaceholderValues.of(of(view, task), task.getSlot(), task.getId(), task.getNodeId());
      return PlaceholderExpander.expand(bare, variables).getContainer().getHostname();
    } catch (IllegalArgumentException tooLarge) {
      // The task's agent will report that it cannot start.
      return "";
    }
  }

  /**
   * Maps the service's current ingress ports to tasks of this revision. While a rollout changes a
   * target port, old tasks keep theirs; while it changes a published port, they serve the new one.
   */
  static List<Port> routes(ServiceView service, RevisionRecord revision) {
    List<Port> own =
        revision.getPortsList().stream().filter(port -> !PublishedPorts.hostMode(port)).toList();
    Map<Port, Port> byPublishedPort =
        own.stream().collect(toMap(PublishedPorts::withoutTarget, port -> port));
    List<Port> routes = new ArrayList<>();
    for (Port port : service.current().getPortsList()) {
      if (PublishedPorts.hostMode(port)) continue;
      Port kept = byPublishedPort.get(PublishedPorts.withoutTarget(port));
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
