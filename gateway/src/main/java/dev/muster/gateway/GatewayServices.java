package dev.muster.gateway;

import dev.muster.gateway.agents.ImageResolver;
import dev.muster.gateway.api.Api;
import dev.muster.gateway.leader.LeaderRouter;
import dev.muster.gateway.server.ApiMetrics;
import dev.muster.model.command.CommandContext;
import dev.muster.model.view.ClusterView;
import dev.muster.state.commit.CommitQueue;
import io.vertx.core.Vertx;
import java.security.cert.X509Certificate;
import java.util.function.Function;

/**
 * What a gateway offers to an {@link ApiExtension}. All of it belongs to the gateway's event loop.
 *
 * @param nodeId the gateway's own node
 * @param localCaller makes an admin's certificate under a name, for a caller on a local socket
 */
public record GatewayServices(
    Vertx vertx,
    Api api,
    ClusterView view,
    CommitQueue commits,
    ImageResolver images,
    CommandContext provisions,
    RefusedCommandLog refused,
    String nodeId,
    X509Certificate authority,
    LeaderRouter router,
    ApiMetrics metrics,
    Function<String, X509Certificate> localCaller) {}
