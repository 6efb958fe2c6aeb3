package dev.muster.dockerapi.spec;

import com.google.common.hash.Hashing;
import dev.muster.api.v1.FileKind;
import dev.muster.model.ApiException;
import dev.muster.rules.ObjectNames;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Derives Docker ids for networks, secrets and configs, which Muster knows only by name, and looks
 * up objects by id or name.
 */
public final class DockerIds {
  private static final int LENGTH = 25;

  private DockerIds() {}

  public static String ofNetwork(String name) {
    return of("network/" + name);
  }

  public static String ofFile(FileKind kind, String name) {
    return of(ObjectNames.file(kind, name));
  }

  /** Finds an object as an engine does: by id, then by name, then by id prefix. */
  public static <T> Optional<T> find(
      String kindName,
      String idOrName,
      List<T> all,
      Function<T, String> id,
      Function<T, String> name) {
    Optional<T> exact =
        all.stream()
            .filter(one -> id.apply(one).equals(idOrName))
            .findFirst()
            .or(() -> all.stream().filter(one -> name.apply(one).equals(idOrName)).findFirst());
    if (exact.isPresent() || idOrName.isEmpty()) return exact;
    List<T> matches = all.stream().filter(one -> id.apply(one).startsWith(idOrName)).toList();
    if (matches.size() > 1)
      throw ApiException.invalid(
          "%s %s is ambiguous (%d matches found)".formatted(kindName, idOrName, matches.size()));
    return matches.stream().findFirst();
  }

  public static ApiException notFound(String kindName, String idOrName) {
    return ApiException.notFound(kindName + " " + idOrName + " not found");
  }

  private static String of(String key) {
    byte[] hash = Hashing.sha256().hashString(key, StandardCharsets.UTF_8).asBytes();
    String digits = new BigInteger(1, hash).toString(Character.MAX_RADIX);
    return digits.substring(digits.length() - LENGTH);
  }
}
