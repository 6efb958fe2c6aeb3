package dev.muster.cli.change;

import static dev.muster.cli.CommandException.usageError;

import dev.muster.api.v1.AbandonSlotRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.rest.ApiRoute;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "abandon",
    description = {
      "Let a slot start without its data, or beside a last writer that is out of reach.",
      "It is for a slot that `muster why` shows waiting for its data. The old volume is kept."
    },
    footer = {"  muster abandon shop_db.1"})
final class AbandonCommand extends BaseChangeCommand {
  private static final Pattern SLOT = Pattern.compile("(.+)\\.([1-9]\\d{0,8})");

  @Parameters(
      paramLabel = "SERVICE.SLOT",
      description = "The service's whole name, and the slot's number.")
  private String slot = "";

  @Override
  protected ChangeResponse change() {
    Matcher parts = SLOT.matcher(slot);
    if (!parts.matches()) throw usageError("expected a slot such as shop_db.1, not '" + slot + "'");
    var request =
        AbandonSlotRequest.newBuilder()
            .setService(parts.group(1))
            .setSlot(Integer.parseInt(parts.group(2)))
            .build();
    return submit(ApiRoute.ABANDON_SLOT, request);
  }
}
