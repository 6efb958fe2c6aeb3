package dev.muster.gateway.volumes;

import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_REMOVE;

import dev.muster.api.v1.RemoveVolumeRequest;
import dev.muster.api.v1.Volume;
import dev.muster.model.view.ClusterView;
import dev.muster.model.volume.VolumeCatalog;
import dev.muster.model.volume.VolumeLocks;
import dev.muster.store.v1.VolumeLock;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;

/** Serves the call that removes a volume. */
record VolumeRemover(ClusterView view, VolumeLister lister, VolumeLockHolder locks) {
  Future<Volume> remove(CertificateIdentity caller, RemoveVolumeRequest request) {
    return lister
        .ask(request.getNode())
        .map(listings -> VolumeListing.holder(listings, request.getName(), volume -> true))
        .compose(holder -> remove(caller, request, holder));
  }

  private Future<Volume> remove(
      CertificateIdentity caller, RemoveVolumeRequest request, VolumeListing holder) {
    String name = request.getName();
    VolumeLock lock = locks.newLock(name, holder.node(), VolumeLocks.REMOVED).build();
    // A deploy may have come since the node answered.
    Runnable check =
        () ->
            new VolumeCatalog(view, holder.node())
                .describe(holder.inEngine(name).orElseThrow())
                .ifPresent(volume -> VolumeLocks.requireRemovable(volume, request.getForce()));
    return locks
        .withLock(
            caller,
            lock,
            check,
            () -> locks.change(lock, VolumeLockHolder.request(VOLUME_ACTION_REMOVE, lock)))
        .map(holder.named(name).orElseThrow());
  }
}
