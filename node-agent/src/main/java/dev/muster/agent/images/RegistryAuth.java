package dev.muster.agent.images;

import com.github.dockerjava.transport.DockerHttpClient.Request;
import com.github.dockerjava.transport.DockerHttpClient.Request.Method;
import dev.muster.agent.docker.EngineConnection;
import dev.muster.api.v1.RegistryCredential;
import io.vertx.core.json.JsonObject;
import java.util.Base64;

/** Passes a registry's credential to the engine. */
final class RegistryAuth {
  private RegistryAuth() {}

  /** A request for which the engine logs in with the credential, unless that is the default. */
  static Request.Builder request(Method method, String path, RegistryCredential credential) {
    Request.Builder request = EngineConnection.request(method, path);
    if (credential.equals(RegistryCredential.getDefaultInstance())) return request;
    byte[] json = json(credential).toBuffer().getBytes();
    return request.putHeader("X-Registry-Auth", Base64.getUrlEncoder().encodeToString(json));
  }

  static JsonObject json(RegistryCredential credential) {
    return JsonObject.of(
        "serveraddress", credential.getRegistry(),
        "username", credential.getUsername(),
        "password", credential.getPassword(),
        "identitytoken", credential.getIdentityToken());
  }
}
