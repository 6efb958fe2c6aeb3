package dev.muster.agent.docker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.store.v1.NodeFacts;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EngineInfoReaderTest {
  @ParameterizedTest
  @CsvSource({
    "name=selinux, /var/lib/docker, true, 0, 0",
    "name=userns, /var/lib/docker/100000.200000, false, 100000, 200000",
    "name=apparmor, /srv/docker/28.5, false, 0, 0"
  })
  void itReadsHowTheEngineConfinesContainers(
      String option, String root, boolean selinux, int uid, int gid) {
    NodeFacts.Builder facts = NodeFacts.newBuilder();

    EngineInfoReader.addSecurityFacts(
        JsonObject.of("SecurityOptions", JsonArray.of(option), "DockerRootDir", root), facts);

    assertThat(facts.build())
        .isEqualTo(
            NodeFacts.newBuilder()
                .setSelinux(selinux)
                .setRemappedUid(uid)
                .setRemappedGid(gid)
                .build());
  }

  @Test
  void genericResourcesAreCountedWithOrWithoutNames() {
    String info =
        """
        {"GenericResources": [
          {"NamedResourceSpec": {"Kind": "GPU", "Value": "b"}},
          {"NamedResourceSpec": {"Kind": "GPU", "Value": "a"}},
          {"DiscreteResourceSpec": {"Kind": "licence", "Value": 5}}]}
        """;
    NodeFacts.Builder facts = NodeFacts.newBuilder();

    EngineInfoReader.addGenericResources(new JsonObject(info), facts);

    assertThat(facts.getCapacity().getGenericMap()).isEqualTo(Map.of("GPU", 2L, "licence", 5L));
    assertThat(facts.getGenericUnitsMap()).containsOnlyKeys("GPU");
    assertThat(facts.getGenericUnitsOrThrow("GPU").getNamesList()).containsExactly("a", "b");
  }
}
