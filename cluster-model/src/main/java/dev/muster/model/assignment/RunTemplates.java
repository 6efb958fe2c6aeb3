package dev.muster.model.assignment;

import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_NONE;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_ON_FAILURE;

import dev.muster.api.v1.Arguments;
import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.HealthCheck;
import dev.muster.api.v1.Hook;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.spec.HookImages;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.MusterLabels;
import dev.muster.store.v1.HookImage;
import dev.muster.store.v1.TaskRecord;
import java.util.List;
import java.util.Optional;

/** Derives a run's template from the one that its service's replicas have. */
final class RunTemplates {
  private RunTemplates() {}

  static Template of(ClusterView view, TaskRecord task, Template ofReplicas) {
    Template.Builder template =
        ofReplicas.toBuilder()
            .setId(AssignmentTemplates.id(task))
            .setRun(true)
            .setRunTrigger(task.getRun().getTrigger())
            .clearRoutes()
            .clearRestrictedPorts()
            .clearMinDrain()
            .clearMaxDrain();
    Optional<Hook> step = PreStartRuns.step(ofReplicas.getTask(), task);
    // A slot's unnamed volumes are its replica's. Only a step that prepares them gets them too.
    if (step.isEmpty()) template.putServiceLabels(MusterLabels.DATA, MusterLabels.DATA_DISPOSABLE);
    boolean retries =
        step.isEmpty()
            && !task.getRun().hasCommand()
            && ofReplicas.getRestartPolicy().getCondition() == RESTART_CONDITION_ON_FAILURE;
    if (!retries)
      template.setRestartPolicy(RestartPolicy.newBuilder().setCondition(RESTART_CONDITION_NONE));
    TaskTemplate.Builder container = template.getTaskBuilder();
    container.clearPreStart().clearPostStart().clearPreStop();
    // The check is for the service's server, and would end a run that starts none.
    container.setHealthCheck(HealthCheck.newBuilder().addTest("NONE"));
    container.getNetworksBuilderList().forEach(network -> network.clearAliases().clearAddress());
    // Traefik may also find its backends among an engine's containers.
    if (container.getLabelsMap().keySet().stream().anyMatch(label -> label.startsWith("traefik.")))
      container.putLabels("traefik.enable", "false");
    if (task.getRun().hasCommand()) addCommand(template, task.getRun().getCommand());
    if (step.isPresent() && HookImages.hasOwn(ofReplicas.getTask(), step.get()))
      useImage(template, step.get().getImage(), view, task);
    step.ifPresent(found -> addStep(container, found));
    return template.build();
  }

  private static void useImage(
      Template.Builder template, String image, ClusterView view, TaskRecord task) {
    HookImage resolved =
        view.service(task.getService())
            .flatMap(service -> service.revisionOf(task.getTemplate()))
            .flatMap(revision -> HookImages.find(revision, image))
            .orElse(HookImage.getDefaultInstance());
    template.setImage(resolved.getPin());
    // The service's user and groups may not exist in this image.
    template.getTaskBuilder().setImage(image).getContainerBuilder().clearUser().clearGroupAdd();
  }

  /**
   * As in Compose, the step has its image's entrypoint, and is not bound by the service's read_only
   * and cap_drop, which would keep it from changing a volume's owner. The waiting replica holds the
   * reservations.
   */
  private static void addStep(TaskTemplate.Builder container, Hook step) {
    container
        .clearEntrypoint()
        .clearCommand()
        .clearReservations()
        .putAllEnvironment(step.getEnvironmentMap());
    if (step.getCommandCount() > 0)
      container.setCommand(Arguments.newBuilder().addAllValues(step.getCommandList()));
    ContainerSettings.Builder settings = container.getContainerBuilder();
    settings
        .clearTty()
        .clearStdinOpen()
        .clearReadOnly()
        .clearCapDrop()
        .setPrivileged(step.getPrivileged());
    if (!step.getUser().isEmpty()) settings.setUser(step.getUser());
    if (!step.getWorkingDir().isEmpty()) settings.setWorkingDir(step.getWorkingDir());
  }

  private static void addCommand(Template.Builder template, ExecStart command) {
    template.setAttached(true);
    TaskTemplate.Builder container = template.getTaskBuilder();
    container.putAllEnvironment(command.getEnvironmentMap());
    if (command.getCommandCount() > 0)
      container.setCommand(Arguments.newBuilder().addAllValues(command.getCommandList()));
    ContainerSettings.Builder settings = container.getContainerBuilder();
    settings.setTty(command.getTty()).setStdinOpen(command.getStdin());
    if (!command.getUser().isEmpty()) settings.setUser(command.getUser());
    if (!command.getWorkingDir().isEmpty()) settings.setWorkingDir(command.getWorkingDir());
    if (!command.getReadOnly()) return;
    List<String> data = TaskTemplates.writableSources(container.build());
    for (Mount.Builder mount : container.getMountsBuilderList()) {
      if (data.contains(mount.getSource())) mount.setReadOnly(true);
    }
  }
}
