package dev.muster.gateway.volumes;

import dev.muster.api.v1.ExportVolumeRequest;
import dev.muster.api.v1.ImportVolumeRequest;
import dev.muster.api.v1.ImportVolumeResponse;
import dev.muster.api.v1.ListVolumesRequest;
import dev.muster.api.v1.ListVolumesResponse;
import dev.muster.api.v1.RemoveVolumeRequest;
import dev.muster.api.v1.Volume;
import dev.muster.api.v1.VolumeChunk;
import dev.muster.gateway.agents.VolumeRelay;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.view.ClusterView;
import dev.muster.state.commit.CommitQueue;
import dev.muster.streams.OnDemandStreamReader;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.Set;
import java.util.random.RandomGenerator;

/** Wires up the calls that list, remove, export and import volumes. */
public final class VolumeHandler {
  private final VolumeLister lister;
  private final VolumeLockHolder locks;
  private final VolumeRemover remover;
  private final VolumeExporter exporter;
  private final VolumeImporter importer;

  public VolumeHandler(
      Vertx vertx,
      ClusterView view,
      CommitQueue commits,
      VolumeRelay relay,
      RandomGenerator random) {
    lister = new VolumeLister(view, relay);
    locks = new VolumeLockHolder(vertx, view, commits, relay, random);
    remover = new VolumeRemover(view, lister, locks);
    exporter = new VolumeExporter(commits, relay, lister, locks);
    importer = new VolumeImporter(view, relay, lister, locks);
  }

  /** A live view of the ids of the locks whose calls are under way. */
  public Set<String> heldLocks() {
    return locks.heldLocks();
  }

  public Future<ListVolumesResponse> list(ListVolumesRequest request) {
    return lister.list(request);
  }

  public Future<Volume> remove(CertificateIdentity caller, RemoveVolumeRequest request) {
    return remover.remove(caller, request);
  }

  public Future<Void> export(
      CertificateIdentity caller,
      ExportVolumeRequest request,
      ResponseStream<VolumeChunk> response) {
    return exporter.export(caller, request, response);
  }

  public Future<Void> importArchive(
      CertificateIdentity caller,
      ImportVolumeRequest first,
      ResponseStream<ImportVolumeResponse> response,
      OnDemandStreamReader<ImportVolumeRequest> requests) {
    return importer.importArchive(caller, first.getStart(), response, requests);
  }
}
