package dev.muster.cli.host;

import static dev.muster.cli.CommandException.failure;

import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.host.CheckFinding.Check;
import dev.muster.cli.host.CheckFinding.Level;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;

/** Stops a command whose host has failed a check, unless the user overrules that check. */
public final class PreflightOption {
  @Option(
      names = "--ignore",
      paramLabel = "CHECK",
      split = ",",
      order = 0,
      converter = CheckName.class,
      showDefaultValue = Visibility.NEVER,
      description = "Go on despite this check's problems, as in --ignore firewall,disk.")
  private List<Check> ignored = new ArrayList<>();

  public void require(String host, List<CheckFinding> findings, CommandEnvironment environment) {
    List<String> problems = new ArrayList<>();
    for (CheckFinding finding : findings) {
      String line = finding.check() + ": " + finding.message();
      if (finding.level() == Level.PROBLEM && !ignored.contains(finding.check()))
        problems.add("\n  " + line);
      else if (finding.level() != Level.OK) environment.printErr("warning: " + line);
    }
    if (!problems.isEmpty())
      throw failure(
          "%s is not fit to be a node, so nothing was changed:%s\nIf a check is mistaken, pass over it with --ignore CHECK."
              .formatted(host, String.join("", problems)));
  }

  /** The same choice, for {@code muster setup} on the host. */
  List<String> arguments() {
    return ignored.stream().map(check -> "--ignore=" + check).toList();
  }

  static final class CheckName implements ITypeConverter<Check> {
    @Override
    public Check convert(String text) {
      List<Check> checks = List.copyOf(EnumSet.range(Check.SYSTEM, Check.DISK));
      return checks.stream()
          .filter(check -> check.toString().equals(text))
          .findFirst()
          .orElseThrow(() -> ArgumentConverters.expected("one of " + checks, text));
    }
  }
}
