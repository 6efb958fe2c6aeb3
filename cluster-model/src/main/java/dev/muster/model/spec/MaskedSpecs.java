package dev.muster.model.spec;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.rules.HookKind;
import dev.muster.rules.PasswordMask;

/** Hides from a read-only caller the parts of a spec in which stacks keep their passwords. */
public final class MaskedSpecs {
  private MaskedSpecs() {}

  public static ServiceSpec of(ServiceSpec spec) {
    TaskTemplate given = spec.getTemplate();
    TaskTemplate.Builder task = given.toBuilder();
    given
        .getEnvironmentMap()
        .keySet()
        .forEach(name -> task.putEnvironment(name, PasswordMask.HIDDEN));
    given
        .getContainer()
        .getLogOptionsMap()
        .forEach(
            (name, value) ->
                task.getContainerBuilder().putLogOptions(name, PasswordMask.option(name, value)));
    HookKind.rewriteVariables(task, value -> PasswordMask.HIDDEN);
    for (Mount.Builder mount : task.getMountsBuilderList()) {
      mount
          .getVolume()
          .getDriverOptionsMap()
          .forEach(
              (name, value) ->
                  mount
                      .getVolumeBuilder()
                      .putDriverOptions(name, PasswordMask.option(name, value)));
    }
    return spec.toBuilder().setTemplate(task).build();
  }
}
