package dev.muster.cli.client;

import static dev.muster.cli.CommandException.usageError;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A slot as the command line names it, such as "shop_db.1". */
public record SlotName(String service, int number) {
  private static final Pattern SLOT = Pattern.compile("(.+)\\.([1-9]\\d{0,8})");

  public static SlotName parse(String text) {
    Matcher parts = SLOT.matcher(text);
    if (!parts.matches()) throw usageError("expected a slot such as shop_db.1, not '" + text + "'");
    return new SlotName(parts.group(1), Integer.parseInt(parts.group(2)));
  }
}
