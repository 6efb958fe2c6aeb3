package dev.muster.agent.docker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.api.v1.Arguments;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.MountType;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.MusterLabels;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ContainerCreateRequestTest {
  private final Template.Builder template =
      Template.newBuilder().setStack("shop").setService("shop_web");

  @Test
  void tellsAnEmptyEntrypointFromNone() {
    assertThat(request().containsKey("Entrypoint")).isFalse();
    template.getTaskBuilder().setEntrypoint(Arguments.getDefaultInstance());
    assertThat(request().getJsonArray("Entrypoint")).containsExactly("");
  }

  @Test
  void aColonInAPathNeverBecomesAnOption() {
    bind("/plain", "/in").getBindBuilder().setCreateHostPath(true).setSelinux("z");
    bind("/odd:/etc", "/other").getBindBuilder().setCreateHostPath(true);

    JsonObject host = request().getJsonObject("HostConfig");
    assertThat(host.getJsonArray("Binds")).containsExactly("/plain:/in:rw,z");
    assertThat(host.getJsonArray("Mounts").getJsonObject(0).getString("Source"))
        .isEqualTo("/odd:/etc");

    bind("/odd:/etc", "/third").getBindBuilder().setSelinux("Z");
    assertThatThrownBy(this::request).hasMessageContainingAll("/third", "':'");
  }

  @Test
  void aUsersLabelCannotClaimAnotherOwner() {
    template.getTaskBuilder().putLabels(MusterLabels.CLUSTER, "theirs").putLabels("tier", "front");
    var plan =
        new ContainerCreateSpec(
            TaskAssignment.newBuilder().setId("abc").setSlot(2).build(),
            template.build(),
            List.of(),
            List.of());

    assertThat(new OwnershipLabels("ours", "node").ofContainer(plan, 1, Map.of()))
        .containsEntry(MusterLabels.CLUSTER, "ours")
        .containsEntry("tier", "front")
        .containsEntry("com.docker.swarm.task.name", "shop_web.2.abc");
  }

  private Mount.Builder bind(String source, String target) {
    return template
        .getTaskBuilder()
        .addMountsBuilder()
        .setType(MountType.MOUNT_TYPE_BIND)
        .setSource(source)
        .setTarget(target);
  }

  private JsonObject request() {
    return new JsonObject(
        ContainerCreateRequest.of(
                new ContainerCreateSpec(
                    TaskAssignment.getDefaultInstance(), template.build(), List.of(), List.of()),
                "web:1",
                Map.of())
            .encode());
  }
}
