package dev.muster.agent;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import dev.muster.agent.images.ImageManager;
import dev.muster.agent.images.ImagePullState;
import dev.muster.agent.images.ImageTransfers;
import dev.muster.agent.images.ShippedImageStore;
import dev.muster.agent.images.TaskImageWithCredential;
import dev.muster.agent.ingress.Ingress;
import dev.muster.agent.ingress.TaskBackend;
import dev.muster.agent.network.DataPlaneController;
import dev.muster.agent.network.LinuxKernelNetwork;
import dev.muster.agent.network.WireGuardHost;
import dev.muster.agent.network.plan.WireGuardLink;
import dev.muster.agent.tasks.NodeDrivers;
import dev.muster.agent.tasks.TaskSecretAndConfigFiles;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.Listener;
import dev.muster.protocol.v1.Release;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.store.v1.ListenerStatus;
import dev.muster.trust.KeyFolder;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/**
 * The agent's drivers as fakes: an engine, an ingress, and an image manager for which every image
 * is present.
 */
final class FakeHost {
  final FakeEngine engine = new FakeEngine();
  final Map<String, TaskBackend> serving = new ConcurrentHashMap<>();
  final AtomicInteger pulls = new AtomicInteger();
  private volatile int connections;
  private volatile Consumer<String> announceDrained = task -> {};

  NodeDrivers on(Context context, Path folder) {
    return new NodeDrivers(
        "127.0.0.1",
        engine.on(context),
        onChange -> new Pulls(),
        new ImageTransfers(context, assertDoesNotThrow(() -> ShippedImageStore.open(folder))),
        stream -> Future.failedFuture("it is a fake"),
        (onChange, onDrained) -> {
          announceDrained = task -> context.runOnContext(turn -> onDrained.accept(task));
          return new Routes();
        },
        new DataPlaneController.KernelConfig(
            new LinuxKernelNetwork("cluster", "127.0.0.1"),
            withoutWireGuard(folder),
            "it is a fake",
            false,
            folder),
        new TaskSecretAndConfigFiles(folder, "fake"));
  }

  private static WireGuardHost withoutWireGuard(Path folder) {
    try {
      return new WireGuardHost(
          WireGuardLink.of("cluster", "node"), folder, new KeyFolder(folder), "it is a fake");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void openConnection() {
    connections = 1;
  }

  void closeConnection(String task) {
    connections = 0;
    announceDrained.accept(task);
  }

  private final class Pulls implements ImageManager {
    private final Set<String> wanted = new HashSet<>();

    @Override
    public void require(String taskId, TaskImageWithCredential image) {
      if (wanted.add(taskId)) pulls.incrementAndGet();
    }

    @Override
    public void release(String taskId) {
      wanted.remove(taskId);
    }

    @Override
    public ImagePullState state(String taskId) {
      if (!wanted.contains(taskId)) throw new IllegalStateException(taskId + " wants no image");
      return ImagePullState.present("web:1", PinnedImage.getDefaultInstance(), List.of());
    }

    @Override
    public void onImageGone(String taskId) {
      pulls.incrementAndGet();
      engine.imageMissing = false;
    }

    @Override
    public Future<ResolveReply> resolve(ResolveRequest request) {
      return Future.succeededFuture(ResolveReply.newBuilder().setId(request.getId()).build());
    }

    @Override
    public void retainImages(Assignments assignments) {}

    @Override
    public Future<OptionalDouble> diskUsage() {
      return Future.succeededFuture(OptionalDouble.of(0.421));
    }

    @Override
    public Future<Boolean> freeDiskSpace() {
      engine.diskFull = false;
      return Future.succeededFuture(true);
    }

    @Override
    public void close() {
      wanted.clear();
    }
  }

  private final class Routes implements Ingress {
    private List<String> released = List.of();

    @Override
    public void apply(List<Listener> listeners, List<Release> releases, List<Port> ownPorts) {
      released = releases.stream().map(Release::getId).toList();
    }

    @Override
    public void setNodeAddresses(List<String> addresses) {}

    @Override
    public void serve(String taskId, TaskBackend destination) {
      serving.put(taskId, destination);
    }

    @Override
    public void withdraw(String taskId) {
      serving.remove(taskId);
    }

    @Override
    public int openConnections(String taskId) {
      return connections;
    }

    @Override
    public void disconnect(String taskId) {
      withdraw(taskId);
    }

    @Override
    public List<ListenerStatus> listeners() {
      return List.of();
    }

    @Override
    public List<String> released() {
      return released;
    }

    @Override
    public Future<Void> close() {
      return Future.succeededFuture();
    }
  }
}
