package dev.muster.model.access;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.access.Grant.Kind;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.VolumeDriverComparison;
import dev.muster.rules.VolumeDriverGrants;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.VolumeDriver;
import dev.muster.store.v1.VolumeUser;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Finds the host paths and the volumes that a deployer's service needs a grant to mount. */
record MountGrants(CallerScope scope, String stack, ServiceSpec spec) {
  /** A volume that a service mounts, or has left its data in. */
  private record VolumeUse(TemplatedText name, boolean inScope) {}

  /** The mount must be normalized. */
  Stream<Grant> of(Mount mount) {
    TemplatedText source = expand(mount.getSource());
    if (mount.getType() == MOUNT_TYPE_BIND) {
      // Relabelling for SELinux changes the host's files.
      boolean onlyReads = mount.getReadOnly() && mount.getBind().getSelinux().isEmpty();
      return Stream.of(Grant.ofNeeded(VolumeDriverGrants.path(source.text(), onlyReads)));
    }
    if (mount.getType() != MOUNT_TYPE_VOLUME) return Stream.of();
    VolumeDriver declared =
        VolumeDriverComparison.of(
            mount.getVolume().getDriver(),
            Maps.transformValues(
                mount.getVolume().getDriverOptionsMap(), value -> expand(value).text()));
    if (source.text().isEmpty()) return driver(declared);
    // An agent ignores what an external volume declares.
    boolean external = mount.getVolume().getExternal();
    Stream<VolumeDriver> existing =
        existingDrivers(source).filter(found -> external || !mayBecome(declared, found));
    return Stream.concat(
        ownsVolume(source) ? Stream.of() : Stream.of(Kind.VOLUME.of(source.text())),
        Stream.concat(Stream.of(declared), existing).flatMap(MountGrants::driver));
  }

  private TemplatedText expand(String text) {
    return TemplatedText.of(text, stack, spec);
  }

  private static Stream<Grant> driver(VolumeDriver driver) {
    return VolumeDriverGrants.needed(driver).stream().map(Grant::ofNeeded);
  }

  /** An engine mounts an existing volume as it is, whatever the mount says of it. */
  private Stream<VolumeDriver> existingDrivers(TemplatedText name) {
    return scope.view().nodes().stream()
        .flatMap(node -> node.status().getVolumeDriversMap().entrySet().stream())
        .filter(volume -> name.mayBecome(volume.getKey()))
        .map(Map.Entry::getValue);
  }

  /** Whether the grants of the declared driver stand for those of the one that a node reports. */
  private static boolean mayBecome(VolumeDriver declared, VolumeDriver found) {
    VolumeDriver masked = VolumeDriverComparison.masked(declared);
    return declared.getName().equals(found.getName())
        && Stream.of("type", "device", "o")
            .allMatch(
                key ->
                    new TemplatedText(masked.getOptionsOrDefault(key, ""))
                        .mayBecome(found.getOptionsOrDefault(key, "")));
  }

  /**
   * A volume has no record of its owner, so its name decides. If the caller's stacks have never
   * used it and another has, then that one chose a name that only looks like the caller's.
   */
  private boolean ownsVolume(TemplatedText name) {
    if (!scope.ownsNames(name)) return false;
    List<VolumeUse> uses =
        Stream.concat(scope.view().services().stream().flatMap(this::mounts), claims())
            // Otherwise one volume that is named by a placeholder alone would match all others.
            .filter(use -> name.mayEqual(use.name()) && scope.ownsName(use.name().prefix()))
            .toList();
    Set<TemplatedText> own =
        uses.stream()
            .filter(use -> use.inScope() && !use.name().isOpenEnded())
            .map(VolumeUse::name)
            .collect(toSet());
    return own.contains(name)
        || uses.stream().allMatch(use -> use.inScope() || own.contains(use.name()));
  }

  private Stream<VolumeUse> mounts(ServiceView service) {
    return service.record().getRevisionsList().stream()
        .map(RevisionRecord::getSpec)
        .flatMap(
            revision ->
                revision.getTemplate().getMountsList().stream()
                    .map(mount -> TemplatedText.of(mount.getSource(), service.stack(), revision)))
        .map(name -> new VolumeUse(name, scope.sees(service)));
  }

  private Stream<VolumeUse> claims() {
    return scope.view().all(RecordKind.DATA).stream()
        .flatMap(
            data ->
                Stream.concat(
                    data.getClaimsList().stream().map(claim -> use(data.getSource(), claim)),
                    data.getUsersList().stream().map(user -> use(data.getSource(), user))));
  }

  private VolumeUse use(String source, DataClaim claim) {
    return new VolumeUse(
        volumeName(source, claim.getStack(), claim.getService()),
        claim.hasStack() ? scope.includes(claim.getStack()) : scope.ownsName(claim.getService()));
  }

  private VolumeUse use(String source, VolumeUser user) {
    return new VolumeUse(
        volumeName(source, user.getStack(), user.getService()), scope.includes(user.getStack()));
  }

  private static TemplatedText volumeName(String source, String stack, String service) {
    return TemplatedText.of(source, stack, ServiceSpec.newBuilder().setName(service).build());
  }
}
