package dev.muster.gateway;

import dev.muster.gateway.server.ApiServer;
import io.vertx.core.Future;

/** Another API that a gateway serves beside Muster's own, such as Docker's. */
public interface ApiExtension {
  /** Opens any sockets of its own, and gives the handler for its requests on the gateway's port. */
  Future<ApiServer.Annex> start(GatewayServices gateway);
}
