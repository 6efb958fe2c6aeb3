package dev.muster.gateway;

import dev.muster.gateway.agents.ImageResolver;
import dev.muster.gateway.api.Api;
import dev.muster.gateway.authority.ClusterKeys;
import dev.muster.gateway.authority.SocketCertificates;
import dev.muster.gateway.leader.LeaderRouter;
import dev.muster.gateway.server.ApiMetrics;
import dev.muster.model.command.ChangeContext;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.state.commit.CommitQueue;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.function.Function;

/**
 * The parts of a gateway that an {@link ApiExtension} may use, on the gateway's event loop only.
 *
 * @param nodeId the gateway's own node
 */
public record ApiExtensionContext(
    Vertx vertx,
    Api api,
    ClusterView view,
    CommitQueue commits,
    ImageResolver images,
    ChangeContext context,
    RefusedCommandLog refusedCommands,
    String nodeId,
    ClusterKeys keys,
    LeaderRouter router,
    ApiMetrics metrics,
    SocketCertificates socketCertificates) {

  /** Commits one decision in the caller's name, if its writes are within the caller's scope. */
  public <T> Future<T> commit(CertificateIdentity caller, Function<Proposal, T> decision) {
    return commits.submitAs(caller, decision);
  }
}
