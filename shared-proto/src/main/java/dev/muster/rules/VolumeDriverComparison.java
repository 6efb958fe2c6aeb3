package dev.muster.rules;

import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.VolumeOptions;
import dev.muster.store.v1.VolumeDriver;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Compares an existing volume's driver and options with those that a service asks for. An engine
 * does not check this: it mounts an existing volume as it is.
 */
public final class VolumeDriverComparison {

  private VolumeDriverComparison() {}

  /** Builds a driver in canonical form, so that equivalent drivers are equal. */
  public static VolumeDriver of(String driver, Map<String, String> options) {
    return VolumeDriver.newBuilder()
        .setName(driver.equals("local") ? "" : driver.replaceFirst(":latest$", ""))
        .putAllOptions(options)
        .build();
  }

  public static VolumeDriver of(VolumeOptions volume) {
    return of(volume.getDriver(), volume.getDriverOptionsMap());
  }

  /**
   * Replaces each password with 16 bits of its hash. That is too little to recover the password,
   * and nearly always enough to show that it has changed.
   */
  public static VolumeDriver masked(VolumeDriver driver) {
    VolumeDriver.Builder masked = driver.toBuilder();
    driver.getOptionsMap().forEach((name, value) -> masked.putOptions(name, masked(name, value)));
    return masked.build();
  }

  /**
   * Whether the existing volume matches the request. An engine knows the options of a plugin's
   * volume only if it created that volume, so without options only the drivers are compared.
   */
  public static boolean satisfies(VolumeDriver found, VolumeDriver wanted) {
    boolean optionsUnknown = !found.getName().isEmpty() && found.getOptionsCount() == 0;
    return optionsUnknown ? found.getName().equals(wanted.getName()) : found.equals(wanted);
  }

  /**
   * Describes a mismatch, as in "has device=/a, not device=/b". Both drivers must be {@link
   * #masked}.
   */
  public static String describeMismatch(VolumeDriver found, VolumeDriver wanted) {
    if (!found.getName().equals(wanted.getName()))
      return "has the driver " + name(found) + ", not " + name(wanted);
    Optional<String> has = optionsOnlyIn(found, wanted);
    Optional<String> lacks = optionsOnlyIn(wanted, found);
    if (has.isEmpty())
      return lacks.map(options -> "lacks " + options).orElse("has another password");
    return "has "
        + has.get()
        + lacks.map(options -> ", not " + options).orElse(", which the service does not ask for");
  }

  /** What a user can do about a mismatch. */
  public static String remedy(String volume) {
    return "An engine cannot change a volume. Give the volume a new name, which leaves the old one as it"
        + " is; or declare it external, to use it as it is; or stop the services that use it, copy"
        + " out what you need and run `docker volume rm "
        + volume
        + "` on its node";
  }

  private static Optional<String> optionsOnlyIn(VolumeDriver one, VolumeDriver other) {
    String options =
        new TreeMap<>(one.getOptionsMap())
            .entrySet().stream()
                .filter(option -> !other.getOptionsMap().entrySet().contains(option))
                .map(option -> option.getKey() + "=" + option.getValue())
                .collect(joining(" "));
    return Optional.of(options).filter(text -> !text.isEmpty());
  }

  private static String name(VolumeDriver driver) {
    return driver.getName().isEmpty() ? "local" : driver.getName();
  }

  private static String masked(String name, String value) {
    return PasswordMask.option(name, value, VolumeDriverComparison::mask);
  }

  private static String mask(String secret) {
    return "<hidden %04x>".formatted(secret.hashCode() & 0xffff);
  }
}
