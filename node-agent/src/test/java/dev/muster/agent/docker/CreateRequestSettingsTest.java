package dev.muster.agent.docker;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.TextFormat;
import dev.muster.api.v1.TaskTemplate;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class CreateRequestSettingsTest {
  @Test
  void whatIsUnsetIsLeftToTheImageAndTheEngine() throws IOException {
    assertThat(request("container {}", "{'HostConfig': {}}")).isEqualTo(json("{'HostConfig': {}}"));
  }

  @Test
  void whatTheEngineSpellsDifferentlyIsRespelt() throws IOException {
    String task =
        """
        mounts {type: MOUNT_TYPE_TMPFS target: '/t' tmpfs {mode: 01770 options: 'exec'}}
        container {
          user: '33' init: false mem_swappiness: 0 security_opt: 'systempaths=unconfined'
          extra_hosts {name: 'a' address: '::1'} ulimits {key: 'core' value {hard: -1}}
          devices {source: 'a.test/gpu=0'} device_requests {capabilities: 'gpu'}
        }
        """;

    assertThat(request(task, "{'HostConfig': {'Mounts': [{'Target': '/t'}, {'Target': '/u'}]}}"))
        .isEqualTo(
            json(
                """
                {'User': '33', 'HostConfig': {
                  'Mounts': [{'Target': '/u'}], 'Tmpfs': {'/t': 'exec,mode=1770'},
                  'Init': false, 'MemorySwappiness': 0, 'MaskedPaths': [], 'ReadonlyPaths': [],
                  'ExtraHosts': ['a:::1'], 'Ulimits': [{'Name': 'core', 'Soft': 0, 'Hard': -1}],
                  'DeviceRequests': [
                    {'Driver': 'cdi', 'DeviceIDs': ['a.test/gpu=0']},
                    {'Capabilities': [['gpu']], 'Count': -1}]}}
                """));
  }

  private static JsonObject request(String task, String before) throws IOException {
    JsonObject request = json(before);
    CreateRequestSettings.addTo(request, TextFormat.parse(task, TaskTemplate.class));
    return new JsonObject(request.encode());
  }

  private static JsonObject json(String text) {
    return new JsonObject(text.replace('\'', '"'));
  }
}
