package dev.muster.agent.docker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.store.v1.NodeFacts;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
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
}
