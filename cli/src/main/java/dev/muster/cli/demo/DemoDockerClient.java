package dev.muster.cli.demo;

import static dev.muster.cli.CommandException.failure;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.dockerjava.core.DefaultDockerClientConfig;
import com.github.dockerjava.transport.DockerHttpClient;
import com.github.dockerjava.transport.DockerHttpClient.Request;
import com.github.dockerjava.zerodep.ZerodepDockerHttpClient;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;

/**
 * A minimal Docker client for the demo. Its paths have no API version, so any engine accepts them.
 *
 * @param address the engine's address, in the format of $DOCKER_HOST
 */
record DemoDockerClient(String address) {
  static final DemoDockerClient DEFAULT = at(Path.of("/var/run/docker.sock"));

  private static final Duration TIMEOUT = Duration.ofSeconds(20);

  static DemoDockerClient at(Path socket) {
    return new DemoDockerClient("unix://" + socket);
  }

  boolean isReachable() {
    return getSucceeds("/_ping");
  }

  boolean hasImage(String image) {
    return getSucceeds("/images/" + image + "/json");
  }

  /** Creates an image from a tar archive of a root file system. */
  void importImage(String image, byte[] tar) throws IOException {
    String path = "/images/create?fromSrc=-&repo=" + image;
    Reply reply = call(Request.builder().method(Request.Method.POST).path(path).bodyBytes(tar));
    // The engine may report a failure in the body of a successful response.
    if (!hasImage(image)) throw failure("the engine did not import " + image + ": " + reply.body());
  }

  private boolean getSucceeds(String path) {
    try {
      return call(Request.builder().method(Request.Method.GET).path(path)).status() == 200;
    } catch (IOException | RuntimeException unreachable) {
      // docker-java wraps a refused connection, and a malformed address, in unchecked exceptions.
      return false;
    }
  }

  private Reply call(Request.Builder request) throws IOException {
    var config =
        DefaultDockerClientConfig.createDefaultConfigBuilder().withDockerHost(address).build();
    try (DockerHttpClient client =
            new ZerodepDockerHttpClient.Builder()
                .dockerHost(config.getDockerHost())
                .sslConfig(config.getSSLConfig())
                .connectionTimeout(TIMEOUT)
                .responseTimeout(TIMEOUT)
                .build();
        DockerHttpClient.Response response = client.execute(request.build())) {
      String body = new String(response.getBody().readAllBytes(), UTF_8);
      return new Reply(response.getStatusCode(), body);
    }
  }

  private record Reply(int status, String body) {}
}
