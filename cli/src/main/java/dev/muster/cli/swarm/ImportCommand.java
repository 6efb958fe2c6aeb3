package dev.muster.cli.swarm;

import dev.muster.cli.BaseCommand;
import picocli.CommandLine.Command;

@Command(
    name = "import",
    description = "Move running services into this cluster.",
    subcommands = ImportSwarmCommand.class,
    footer = "  muster import swarm --dry-run")
final class ImportCommand extends BaseCommand {}
