package dev.muster.gateway;

import dev.muster.gateway.server.ApiServer;
import io.vertx.core.Future;

/** An additional API that a gateway serves beside Muster's own, such as the Docker API. */
public interface ApiExtension {
  /** Opens the extension's own sockets and returns its handler for the gateway's port. */
  Future<ApiServer.ExtensionHandler> start(ApiExtensionContext gateway);
}
