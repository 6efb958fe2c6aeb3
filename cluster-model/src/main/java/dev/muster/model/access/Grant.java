package dev.muster.model.access;

import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.FileKind;
import dev.muster.model.ApiException;
import dev.muster.rules.ContainerSettingsNormalizer;
import dev.muster.rules.VolumeDriverGrants;
import java.util.Arrays;
import java.util.Collection;
import java.util.Locale;

/**
 * One thing outside a deployer's stacks that an admin lets it use, written as "network:proxy" or
 * "privileged". A grant is never a pattern: a path does not cover the paths below it, because a
 * task could make one of those a link to anywhere.
 *
 * @param value empty for a kind that takes none
 */
public record Grant(Kind kind, String value) {
  private static final int MAX_LENGTH = 1_024;

  /** Named after the key in a stack file, where there is one. */
  public enum Kind {
    PATH("/srv/data, or /srv/data:ro"),
    VOLUME("NAME"),
    DRIVER("NAME"),
    DRIVER_OPTS("TYPE:DEVICE"),
    NETWORK("NAME"),
    SUBNET("10.20.0.0/24"),
    ALIAS("NAME"),
    PORT("25"),
    SECRET("NAME"),
    CONFIG("NAME"),
    PRIVILEGED(""),
    CAP_ADD("NET_ADMIN"),
    SECURITY_OPT("seccomp"),
    DEVICES("/dev/fuse"),
    DEVICE_CGROUP_RULES("RULE"),
    GPUS(""),
    PID("host"),
    IPC("host"),
    UTS("host"),
    CGROUP("host"),
    USERNS_MODE("host"),
    CGROUP_PARENT("NAME"),
    RUNTIME("NAME"),
    ANNOTATIONS("KEY"),
    LOGGING("DRIVER"),
    OOM_KILL_DISABLE(""),
    OOM_SCORE_ADJ(""),
    CPU_RT_RUNTIME("");

    private final String example;

    Kind(String example) {
      this.example = example;
    }

    public Grant of(String value) {
      return new Grant(this, value);
    }

    private String key() {
      return name().toLowerCase(Locale.ROOT);
    }

    private boolean accepts(String value) {
      if (value.length() > MAX_LENGTH || value.chars().anyMatch(Character::isISOControl))
        return false;
      return switch (this) {
        case PATH -> value.startsWith("/");
        case PORT -> value.matches("[1-9]\\d{0,4}");
        case PID, IPC, UTS, CGROUP, USERNS_MODE -> value.equals("host");
        default -> value.isEmpty() == example.isEmpty();
      };
    }
  }

  /** Reads a grant as an admin writes it, or throws an {@link ApiException}. */
  static Grant parse(String text) {
    String[] parts = text.split(":", 2);
    String value = parts.length == 2 ? parts[1] : "";
    String error = "'" + text + "' is not a grant: ";
    for (Kind kind : Kind.values()) {
      if (!kind.key().equals(parts[0])) continue;
      if (!kind.accepts(value))
        throw ApiException.invalid(error + "write it as " + kind.of(kind.example));
      return kind.of(normalize(kind, value));
    }
    String kinds = Arrays.stream(Kind.values()).map(Kind::key).collect(joining(", "));
    throw ApiException.invalid(error + "it begins with one of " + kinds);
  }

  private static String normalize(Kind kind, String value) {
    return switch (kind) {
      case CAP_ADD -> ContainerSettingsNormalizer.capability(value);
      case ALIAS -> value.toLowerCase(Locale.ROOT);
      case PATH -> value.replaceAll("/+", "/").replaceFirst("(?<=.)/(?=(:ro)?$)", "");
      default -> value;
    };
  }

  static Grant ofFile(FileKind kind, String name) {
    return (kind == FileKind.FILE_KIND_CONFIG ? Kind.CONFIG : Kind.SECRET).of(name);
  }

  /** Reads a grant that Muster has worded. Its value may be one that no admin could grant. */
  static Grant ofNeeded(String text) {
    String[] parts = text.split(":", 2);
    return Kind.valueOf(parts[0].toUpperCase(Locale.ROOT)).of(parts[1]);
  }

  boolean isCoveredBy(Collection<String> granted) {
    return VolumeDriverGrants.isCovered(toString(), granted);
  }

  @Override
  public String toString() {
    return value.isEmpty() ? kind.key() : kind.key() + ":" + value;
  }
}
