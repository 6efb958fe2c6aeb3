package dev.muster.cli.authority;

import dev.muster.api.v1.Authority;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.server.UnlockCommand;
import dev.muster.rest.ApiRoute;
import picocli.CommandLine.Command;

@Command(
    name = "ca",
    description = "Show and replace the cluster's certificate authority and sealing key.",
    subcommands = {CaCommand.Status.class, CaRotateCommand.class, UnlockCommand.class},
    footer = {"  muster ca status", "  muster ca rotate"})
final class CaCommand extends BaseCommand {
  @Command(
      name = "status",
      description = "Show the authority, and who has yet to renew during a rotation.",
      footer = {"  muster ca status", "  muster ca status --json"})
  static final class Status extends BaseClientCommand {
    @Override
    protected void execute() {
      print(
          gateway().get(ApiRoute.GET_AUTHORITY, Authority.getDefaultInstance()),
          AuthorityFormatter::of);
    }
  }
}
