package dev.muster.cli.host;

import static dev.muster.cli.CommandException.usageError;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.muster.rules.DurableFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The lines of the service's environment file, which systemd reads. Edits keep all other lines. */
public record ServiceSettings(List<String> lines) {
  public static final Path FILE = Path.of("/etc/default/muster");

  private static final Pattern ASSIGNMENT = Pattern.compile("\\s*(\\w+)\\s*=(.*)");

  public static ServiceSettings read(Path file) throws IOException {
    return new ServiceSettings(Files.exists(file) ? Files.readAllLines(file) : List.of());
  }

  public void write(Path file) throws IOException {
    Files.createDirectories(requireNonNull(file.getParent()));
    DurableFiles.write(
        file, lines.stream().map(line -> line + "\n").collect(joining()).getBytes(UTF_8));
  }

  public Map<String, String> variables() {
    Map<String, String> variables = new LinkedHashMap<>();
    for (String line : lines) {
      Matcher assignment = ASSIGNMENT.matcher(line);
      if (assignment.matches())
        variables.put(assignment.group(1), unquote(assignment.group(2).strip()));
    }
    return variables;
  }

  public Optional<String> get(String variable) {
    return Optional.ofNullable(variables().get(variable)).filter(value -> !value.isEmpty());
  }

  int port(String variable, int unset) {
    return get(variable)
        .filter(text -> text.matches("\\d{1,5}"))
        .map(Integer::valueOf)
        .orElse(unset);
  }

  public ServiceSettings with(String variable, String value) {
    if (value.chars().anyMatch(Character::isISOControl))
      throw usageError(variable + " cannot hold a control character");
    if (value.equals(variables().get(variable))) return this;
    String quoted =
        value.matches("[\\w.:/=,@+-]*")
            ? value
            : '"' + value.replaceAll("[\"\\\\$`]", "\\\\$0") + '"';
    Stream<String> others =
        lines.stream().filter(line -> !line.matches("\\s*" + variable + "\\s*=.*"));
    return new ServiceSettings(Stream.concat(others, Stream.of(variable + "=" + quoted)).toList());
  }

  private static String unquote(String value) {
    if (!value.matches("'.*'|\".*\"")) return value;
    String inner = value.substring(1, value.length() - 1);
    return value.startsWith("'") ? inner : inner.replaceAll("\\\\([\"\\\\$`])", "$1");
  }
}
