package dev.muster.simulation;

import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;

import com.google.protobuf.Timestamp;
import dev.muster.agent.images.ImagePullState;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.PullProgress;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ProblemReport;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/**
 * One agent's simulated image pulls. Each takes a random time, and an image tagged "missing" is
 * never found.
 */
final class SimImagePulls {
  private final Simulation sim;
  private final SimAgent agent;
  private final Map<String, ImagePullState> states = new HashMap<>();

  SimImagePulls(Simulation sim, SimAgent agent) {
    this.sim = sim;
    this.agent = agent;
  }

  ImagePullState want(String image) {
    return states.computeIfAbsent(image, this::begin);
  }

  private ImagePullState begin(String image) {
    if (agent.host.engine.images.contains(image)) return present(image);
    agent.life.after(sim.dice.between(1, 3_000), () -> end(image));
    return ImagePullState.pulling(PullProgress.getDefaultInstance(), List.of(), CAUSE_UNSPECIFIED);
  }

  private void end(String image) {
    boolean found = SimContainer.Behaviour.of(image) != SimContainer.Behaviour.MISSING;
    if (found) agent.host.engine.images.add(image);
    states.put(image, found ? present(image) : notFound(image));
    agent.wakeAll();
  }

  private static ImagePullState present(String image) {
    var pin =
        PinnedImage.newBuilder()
            .setDigest("sha256:" + HexFormat.of().toHexDigits(image.hashCode()).repeat(8));
    return ImagePullState.present(image, pin.build(), List.of());
  }

  private ImagePullState notFound(String image) {
    Timestamp now = ProtoTimes.timestamp(sim.time.now());
    ProblemReport.Builder trouble = ProblemReport.newBuilder().setSeries(image);
    trouble
        .getProblemBuilder()
        .setCause(CAUSE_IMAGE_NOT_FOUND)
        .setMessage("manifest unknown")
        .setCount(1)
        .setFirstTime(now)
        .setLastTime(now)
        .setGivenUp(true);
    return ImagePullState.waiting(List.of(trouble.build()), CAUSE_IMAGE_NOT_FOUND);
  }
}
