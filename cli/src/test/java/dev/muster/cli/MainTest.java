package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.ScriptedCluster.Run;
import dev.muster.cli.client.BaseClientCommand;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class MainTest extends ClientTest {
  private static final CommandEnvironment SILENT =
      new CommandEnvironment(
          Map.of(),
          InputStream.nullInputStream(),
          OutputStream.nullOutputStream(),
          OutputStream.nullOutputStream(),
          false,
          InstantSource.system());

  @Test
  void everyCommandHasHelpWithExamples() {
    for (CommandLine command : allCommands()) {
      String name = command.getCommandSpec().qualifiedName();
      Run run = cluster.run((name.substring("muster ".length()) + " --help").split(" "));

      assertThat(run.exit()).isZero();
      assertThat(run.out()).contains("Example", name);
    }
  }

  @Test
  void theReferenceNamesEveryClientCommandAndFlag() throws IOException {
    String reference = Files.readString(Path.of("..", "docs", "commands.md"));

    for (CommandLine command : allCommands()) {
      if (!(command.getCommand() instanceof BaseClientCommand)) continue;
      assertThat(reference).contains(command.getCommandSpec().qualifiedName());
      command
          .getCommandSpec()
          .options()
          .forEach(option -> assertThat(reference).contains(option.longestName()));
    }
  }

  @Test
  void helpListsEachCommandOnceUnderWhatPeopleDo() {
    String help = cluster.run("--help").out();

    assertThat(help)
        .containsSubsequence(
            "Start a cluster:",
            "\n  up ",
            "Deploy and change stacks:",
            "\n  deploy ",
            "See what is happening:",
            "\n  logs ");
    for (CommandLine command : loadedFor())
      assertThat(help.lines())
          .filteredOn(line -> line.matches("  " + command.getCommandName() + "[ ,].*"))
          .hasSize(1);
  }

  @Test
  void aNamedCommandIsTheOnlyOneMade() {
    assertThat(loadedFor("ls")).extracting(CommandLine::getCommandName).containsExactly("ls");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          lss                                  | Did you mean 'ls'?
          registry                             | Missing required subcommand
          deploy shop                          | --file
          deploy -f a --resolve-image no shop  | always, changed or never
          restart --timeout 5 a                | a duration above zero
          restart --timeout 0 a                | a duration above zero
          restart --timeout 5s --detach a      | does not wait
          scale a                              | SERVICE=REPLICAS
          scale a=1 b=-1                       | SERVICE=REPLICAS
          scale a=1 b=999999999                | SERVICE=REPLICAS
          rollback --to 0 a                    | 1 or more
          logs --tail -1 a                     | 0 or more
          logs --since yesterday a             | a duration such as 10m
          registry login -u me a_b             | not a registry's host
          registry login -u me --password-stdin | the password is empty
          """)
  void badUsageExitsWith2AndCallsNobody(String line, String words) {
    Run run = cluster.run(line.split(" "));

    assertThat(run.exit()).isEqualTo(2);
    assertThat(run.err()).contains(words);
    assertThat(cluster.requests).isEmpty();
  }

  @Test
  void anEmptyNameDoesNotMeanEverything() {
    assertThat(cluster.run("rm", "").exit()).isEqualTo(2);
    assertThat(cluster.run("ps", "").exit()).isEqualTo(2);
    assertThat(cluster.requests).isEmpty();
  }

  private static List<CommandLine> allCommands() {
    return loadedFor().stream()
        .flatMap(
            command ->
                Stream.concat(Stream.of(command), command.getSubcommands().values().stream()))
        .toList();
  }

  private static List<CommandLine> loadedFor(String... args) {
    var root = new CommandLine(new Main());
    CommandRegistry.addTo(root, args, SILENT);
    return root.getSubcommands().values().stream().distinct().toList();
  }
}
