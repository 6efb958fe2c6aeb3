package dev.muster.model.assignment;

import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_NONE;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_ON_FAILURE;

import dev.muster.api.v1.Arguments;
import dev.muster.api.v1.ContainerSettings;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.HealthCheck;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.MusterLabels;
import dev.muster.store.v1.TaskRecord;
import java.util.List;

/** Derives a run's template from the one that its service's replicas have. */
final class RunTemplates {
  private RunTemplates() {}

  static Template of(TaskRecord task, Template ofReplicas) {
    Template.Builder template =
        ofReplicas.toBuilder()
            .setId(AssignmentTemplates.id(task))
            .setRun(true)
            // A slot's unnamed volumes are its replica's, so a run gets its own, which go with it.
            .putServiceLabels(MusterLabels.DATA, MusterLabels.DATA_DISPOSABLE)
            .clearRoutes()
            .clearRestrictedPorts()
            .clearMinDrain()
            .clearMaxDrain();
    boolean retries =
        !task.getRun().hasCommand()
            && ofReplicas.getRestartPolicy().getCondition() == RESTART_CONDITION_ON_FAILURE;
    if (!retries)
      template.setRestartPolicy(RestartPolicy.newBuilder().setCondition(RESTART_CONDITION_NONE));
    TaskTemplate.Builder container = template.getTaskBuilder();
    // The check is for the service's server, and would end a run that starts none.
    container.setHealthCheck(HealthCheck.newBuilder().addTest("NONE"));
    container.getNetworksBuilderList().forEach(network -> network.clearAliases().clearAddress());
    // Traefik may also find its backends among an engine's containers.
    if (container.getLabelsMap().keySet().stream().anyMatch(label -> label.startsWith("traefik.")))
      container.putLabels("traefik.enable", "false");
    if (task.getRun().hasCommand()) addCommand(template, task.getRun().getCommand());
    return template.build();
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
