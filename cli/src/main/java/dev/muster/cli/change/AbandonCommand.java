package dev.muster.cli.change;

import dev.muster.api.v1.AbandonSlotRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.cli.client.SlotName;
import dev.muster.rest.ApiRoute;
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
  @Parameters(
      paramLabel = "SERVICE.SLOT",
      description = "The service's whole name, and the slot's number.")
  private String slot = "";

  @Override
  protected ChangeResponse change() {
    SlotName name = SlotName.parse(slot);
    var request =
        AbandonSlotRequest.newBuilder().setService(name.service()).setSlot(name.number()).build();
    return submit(ApiRoute.ABANDON_SLOT, request);
  }
}
