package dev.muster.gateway.volumes;

import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_INSTALLING;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_BASE;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_CHANGES;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_LINKS;
import static dev.muster.protocol.v1.ArchiveKind.ARCHIVE_KIND_UNSPECIFIED;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_CREATE;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_DIGEST;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_DIGEST_STAGED;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_INSTALL;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_LIST;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_RECEIVE;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_SEND;
import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;

import dev.muster.api.v1.VolumeMove;
import dev.muster.gateway.agents.VolumeRelay;
import dev.muster.model.view.ClusterView;
import dev.muster.model.volume.VolumeTombstones;
import dev.muster.model.volume.VolumesView;
import dev.muster.protocol.v1.ArchiveKind;
import dev.muster.protocol.v1.EngineVolume;
import dev.muster.protocol.v1.VolumeAction;
import dev.muster.protocol.v1.VolumeRequest;
import dev.muster.protocol.v1.VolumeResult;
import dev.muster.rules.TombstoneLabel;
import dev.muster.rules.VolumeNames;
import dev.muster.store.v1.VolumeTombstone;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.List;

/** The agents' work for one stage of one move. Any step can be begun again from its start. */
final class VolumeMoveStep {
  private final VolumeRelay relay;
  private final ClusterView view;
  private final VolumeMove move;
  private final String staging;
  private final Promise<Void> cancelled = Promise.promise();
  private final List<String> notes = new ArrayList<>();
  private long bytes;

  VolumeMoveStep(VolumeRelay relay, ClusterView view, VolumeMove move) {
    this.relay = relay;
    this.view = view;
    this.move = move;
    staging = VolumesView.of(view).stagingName(move.getId());
  }

  VolumeMove move() {
    return move;
  }

  long bytes() {
    return bytes;
  }

  void cancel() {
    cancelled.tryComplete();
  }

  /** Succeeds with what the user should know, which is mostly nothing. */
  Future<String> run() {
    Future<?> all = succeededFuture();
    for (String volume : move.getVolumesList()) all = all.compose(done -> run(volume));
    if (move.getStage() == VOLUME_MOVE_STAGE_INSTALLING)
      all = all.compose(done -> leaveTombstone());
    return all.andThen(done -> cancel()).map(done -> String.join("; ", notes));
  }

  private Future<?> run(String volume) {
    return switch (move.getStage()) {
      case VOLUME_MOVE_STAGE_COPYING -> copy(volume, ARCHIVE_KIND_BASE);
      case VOLUME_MOVE_STAGE_SYNCING ->
          copy(volume, ARCHIVE_KIND_CHANGES).compose(done -> copy(volume, ARCHIVE_KIND_LINKS));
      case VOLUME_MOVE_STAGE_RECOPYING -> copy(volume, ARCHIVE_KIND_UNSPECIFIED);
      case VOLUME_MOVE_STAGE_VERIFYING -> verify(volume);
      case VOLUME_MOVE_STAGE_INSTALLING -> install(volume);
      default -> failedFuture("the stage " + move.getStage() + " needs no agent");
    };
  }

  private Future<Void> copy(String volume, ArchiveKind kind) {
    return relay.open(
        move.getTargetId(),
        request(VOLUME_ACTION_RECEIVE, volume).setArchive(kind),
        cancelled.future(),
        receiver ->
            receiver
                .read()
                .compose(
                    ready ->
                        relay.open(
                            move.getSourceId(),
                            request(VOLUME_ACTION_SEND, volume).setArchive(kind),
                            cancelled.future(),
                            sender -> relay.deliver(sender, receiver, count -> bytes += count))));
  }

  private Future<?> verify(String volume) {
    Future<VolumeResult> original =
        relay.ask(move.getSourceId(), request(VOLUME_ACTION_DIGEST, volume), cancelled.future());
    Future<VolumeResult> copy =
        relay.ask(
            move.getTargetId(), request(VOLUME_ACTION_DIGEST_STAGED, volume), cancelled.future());
    return Future.all(original, copy)
        .compose(
            both ->
                original.result().getDigest().equals(copy.result().getDigest())
                    ? succeededFuture()
                    : failedFuture(
                        new VolumeRelay.AgentFailure(
                            "the copy of " + volume + " differs from the original")));
  }

  private Future<?> install(String volume) {
    return relay
        .ask(
            move.getSourceId(),
            VolumeRequest.newBuilder().setAction(VOLUME_ACTION_LIST),
            cancelled.future())
        .compose(
            source -> {
              EngineVolume original =
                  source.getVolumesList().stream()
                      .filter(
                          found -> found.getName().equals(volume) && found.getWritersCount() == 0)
                      .findFirst()
                      .orElseThrow(
                          () ->
                              new VolumeRelay.AgentFailure(
                                  volume
                                      + " on "
                                      + move.getSource()
                                      + " is gone, or a container writes it"));
              VolumeRequest.Builder install =
                  request(VOLUME_ACTION_INSTALL, volume).putAllLabels(original.getLabelsMap());
              return relay.ask(move.getTargetId(), install, cancelled.future());
            })
        .onSuccess(
            result -> {
              if (result.getSetAside())
                notes.add(
                    "the older copy on "
                        + move.getTarget()
                        + " is kept as "
                        + VolumeNames.setAside(volume, move.getId()));
            });
  }

  private Future<VolumeResult> leaveTombstone() {
    VolumeTombstone tombstone = VolumeTombstones.of(view, move);
    VolumeRequest.Builder create =
        VolumeRequest.newBuilder()
            .setAction(VOLUME_ACTION_CREATE)
            .setStaging(staging)
            .setVolume(TombstoneLabel.volumeName(tombstone))
            .putLabels(TombstoneLabel.KEY, TombstoneLabel.encode(tombstone));
    return relay.ask(move.getSourceId(), create, cancelled.future());
  }

  private VolumeRequest.Builder request(VolumeAction action, String volume) {
    return VolumeRequest.newBuilder()
        .setAction(action)
        .setVolume(volume)
        .setStaging(staging)
        .setSetAsideAs(VolumeNames.setAside(volume, move.getId()));
  }
}
