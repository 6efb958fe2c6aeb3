package dev.muster.agent.dns;

import com.google.common.base.Suppliers;
import dev.muster.agent.network.plan.DnsTable;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The agent's handle on the node's DNS. A {@link DnsServerProcess} answers the tasks, and the
 * agent's own responder answers whenever that process is not listening. Use it from one event loop.
 */
public final class DnsService {
  private static final Logger LOG = LoggerFactory.getLogger(DnsService.class);

  private final Context context;
  private final DnsSocketServer responder;
  private final DnsProcessSupervisor supervisor;
  private volatile Supplier<DnsTable> table = () -> DnsTable.EMPTY;
  private volatile List<InetSocketAddress> upstreamServers = List.of();
  private volatile @Nullable Set<String> addresses;
  private volatile boolean closed;
  private Future<?> lastSave = Future.succeededFuture();
  private boolean saveQueued;

  /** The folder is the agent's, and holds the files shared with the process. */
  public DnsService(Context context, Path folder, int port) {
    this.context = context;
    responder = new DnsSocketServer(port, false, () -> table.get(), () -> upstreamServers);
    supervisor = new DnsProcessSupervisor(folder, port);
  }

  /** Sets the DNS table. The supplier is called at most once, on another thread. */
  public void setTable(Supplier<DnsTable> names) {
    table = Suppliers.memoize(names::get);
    if (addresses != null) save();
  }

  /**
   * Sets the upstream servers for names outside the cluster. A service's own servers override them.
   */
  public void setUpstreamServers(List<InetSocketAddress> servers) {
    upstreamServers = servers;
  }

  /**
   * Listens on exactly these addresses, retrying any that failed before. Completes once all answers
   * come from the latest table.
   */
  public Future<?> listenOn(Set<String> wanted) {
    addresses = wanted;
    save();
    try {
      responder.listenOn(wanted);
      return lastSave;
    } catch (IOException e) {
      return Future.failedFuture(e);
    }
  }

  /** Stops the agent's responder. The process goes on answering from the last saved table. */
  public void close() {
    closed = true;
    try {
      responder.close();
    } catch (IOException e) {
      LOG.debug("Cannot close the DNS server", e);
    }
  }

  /** One save runs at a time, and changes made meanwhile are merged into the next. */
  private void save() {
    if (saveQueued || closed) return;
    saveQueued = true;
    lastSave =
        lastSave.transform(
            earlier -> {
              saveQueued = false;
              Set<String> listened = addresses;
              if (closed || listened == null) return Future.succeededFuture();
              return context.executeBlocking(
                  () -> {
                    supervisor.reconcile(listened, upstreamServers, table.get());
                    return listened;
                  },
                  false);
            });
  }
}
