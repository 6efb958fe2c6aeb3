package dev.muster.agent.images;

import static dev.muster.api.v1.Cause.CAUSE_DISK_FULL;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_INVALID;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_WRONG_PLATFORM;
import static dev.muster.api.v1.Cause.CAUSE_PULL_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_RATE_LIMITED;
import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_UNREACHABLE;

import dev.muster.api.v1.Cause;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Maps the engine's pull errors to typed causes. The message counts for more than the status: the
 * engine answers 500 both when a registry is down and when it refuses, and 200 for any error after
 * the pull has begun.
 *
 * <p>Messages quote the image's name, tag and host, which can be any word but contain no space. So
 * each pattern is either several words, or one word in the position of an error code.
 */
final class PullErrorClassifier {
  /** Matches URLs, paths and full image names. They can contain any word, so they are masked. */
  private static final Pattern PATHS =
      Pattern.compile("(?<!\\S)(?!i/o )[^\\s/]*+/\\S*?(?=:?(\\s|$))");

  /**
   * A misleading prefix. The containerd store adds it to every "not found" error that contains the
   * word "platform", even if only in the image's name.
   */
  private static final Pattern FALSE_PLATFORM_PREFIX =
      Pattern.compile(
          "no matching manifest for \\S+ in the manifest list entries: (?!.*no match for platform)");

  /** A proxy's error page is quoted whole, and only its status can be trusted. */
  private static final Pattern ERROR_PAGE = Pattern.compile("error parsing http (\\d{3}) response");

  /** The first match wins, so specific causes precede the vaguer text that may wrap them. */
  private static final List<CausePattern> PATTERNS =
      List.of(
          pattern(
              CAUSE_DISK_FULL,
              "no space left on device",
              "disk quota exceeded",
              "not enough space on the disk"),
          pattern(
              CAUSE_REGISTRY_RATE_LIMITED,
              errorCode("toomanyrequests"),
              "too many requests",
              "rate limit",
              "rate exceeded"),
          pattern(
              CAUSE_IMAGE_WRONG_PLATFORM,
              "no matching manifest",
              "no match for platform",
              "cannot be used on this platform",
              "does not match the specified platform"),
          pattern(
              CAUSE_IMAGE_INVALID,
              "invalid reference format",
              "invalid repository name",
              "invalid tag format"),
          pattern(
              CAUSE_REGISTRY_UNREACHABLE,
              "dial tcp",
              "connection refused",
              "connection reset",
              "no such host",
              "i/o timeout",
              "handshake timeout",
              "timeout exceeded",
              "timeout awaiting",
              "deadline exceeded",
              errorCode("x509"),
              errorCode("tls"),
              "response to https client",
              errorCode("eof"),
              "unexpected eof",
              "internal server error",
              "bad gateway",
              "service unavailable",
              "gateway time-?out"),
          pattern(
              CAUSE_IMAGE_REFUSED,
              errorCode("denied"),
              errorCode("unauthorized"),
              "access denied",
              "is denied",
              "401 unauthorized",
              "403 forbidden",
              "no basic auth credentials",
              "authentication required",
              "authorization failed",
              errorCode("insufficient_scope")),
          pattern(
              CAUSE_IMAGE_NOT_FOUND,
              "manifest unknown",
              "name unknown",
              "not found",
              "not known to registry"));

  private PullErrorClassifier() {}

  static Cause classify(int status, String message) {
    String maskedMessage =
        PATHS.matcher(stripFalsePlatform(message).toLowerCase(Locale.ROOT)).replaceAll("_");
    Matcher page = ERROR_PAGE.matcher(maskedMessage);
    if (page.find()) return byStatus(Integer.parseInt(page.group(1)));
    return PATTERNS.stream()
        .filter(pattern -> pattern.phrases().matcher(maskedMessage).find())
        .map(CausePattern::cause)
        .findFirst()
        .orElseGet(() -> byStatus(status));
  }

  static PullException toException(int status, String message) {
    return new PullException(classify(status, message), stripFalsePlatform(message));
  }

  private static String stripFalsePlatform(String message) {
    return FALSE_PLATFORM_PREFIX.matcher(message).replaceFirst("");
  }

  /**
   * A pattern for a word that is a whole part of a message, as in "a: word: b". It does not match
   * after "unknown:" or "no such image:", where the word is the requested name.
   */
  private static String errorCode(String word) {
    return "(?<=^|: |\n)(?<!unknown: |not found: |such image: )" + word + "(?=: |\n|$)";
  }

  private static Cause byStatus(int status) {
    return switch (status) {
      case 401, 403 -> CAUSE_IMAGE_REFUSED;
      case 404 -> CAUSE_IMAGE_NOT_FOUND;
      case 429 -> CAUSE_REGISTRY_RATE_LIMITED;
      case 502, 503, 504 -> CAUSE_REGISTRY_UNREACHABLE;
      default -> CAUSE_PULL_FAILED;
    };
  }

  private static CausePattern pattern(Cause cause, String... phrases) {
    return new CausePattern(cause, Pattern.compile("\\b(?:" + String.join("|", phrases) + ")\\b"));
  }

  private record CausePattern(Cause cause, Pattern phrases) {}
}
