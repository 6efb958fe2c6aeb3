package dev.muster.rules;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.muster.store.v1.VolumeTombstone;
import java.util.Base64;
import java.util.Optional;

/** Writes and reads the label in which an engine keeps a move's tombstone. */
public final class TombstoneLabel {
  public static final String KEY = "muster.tombstone";

  private TombstoneLabel() {}

  public static String volumeName(VolumeTombstone tombstone) {
    return VolumeNames.tombstone(tombstone.getClusterId(), tombstone.getMoveId());
  }

  public static String encode(VolumeTombstone tombstone) {
    return Base64.getEncoder().encodeToString(tombstone.toByteArray());
  }

  /** Empty unless the label holds the tombstone that the volume is named after. */
  public static Optional<VolumeTombstone> decode(String volume, String label) {
    if (label.isEmpty()) return Optional.empty();
    try {
      return Optional.of(VolumeTombstone.parseFrom(Base64.getDecoder().decode(label)))
          .filter(tombstone -> volumeName(tombstone).equals(volume));
    } catch (InvalidProtocolBufferException | IllegalArgumentException damaged) {
      return Optional.empty();
    }
  }
}
