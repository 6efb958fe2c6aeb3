package dev.muster.rules;

import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Hides the passwords in the options of a volume's or a log's driver. */
public final class PasswordMask {
  /** What a read-only caller gets in place of a value. It does not depend on the value. */
  public static final String HIDDEN = "<hidden>";

  private static final String SECRET_NAME = "(?i:pass|secret|token|key)[\\w.-]*+";
  private static final Pattern SECRET_OPTION = Pattern.compile(SECRET_NAME + "$");

  // Matches "user=me,password=secret", where ",," is an escaped comma, and "//me:secret@host".
  private static final Pattern SECRET_PART =
      Pattern.compile("(" + SECRET_NAME + "=)((?:[^,]++|,,)*+)|(//[^/:@]*+:)([^/@]++)(?=@)");

  private PasswordMask() {}

  /** The option's value, with {@link #HIDDEN} for each password. */
  public static String option(String name, String value) {
    return option(name, value, password -> HIDDEN);
  }

  static String option(String name, String value, UnaryOperator<String> mask) {
    if (SECRET_OPTION.matcher(name).find()) return mask.apply(value);
    return SECRET_PART
        .matcher(value)
        .replaceAll(
            part -> {
              int lead = part.group(1) == null ? 3 : 1;
              return Matcher.quoteReplacement(part.group(lead) + mask.apply(part.group(lead + 1)));
            });
  }
}
