package dev.muster.lab;

import static java.util.stream.Collectors.joining;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Extracts commands and transcripts from the README and docs, so that tests can run them. */
public final class DocExamples {
  private static final Pattern BLOCK =
      Pattern.compile("^```sh\n(.*?)^```$", Pattern.MULTILINE | Pattern.DOTALL);

  private static final Pattern STEP =
      Pattern.compile(
          "^\\$ \\./muster (.*?)\n(.*?)(?=^\\$ |^```)", Pattern.MULTILINE | Pattern.DOTALL);

  /** A command of a transcript, and what it printed. */
  public record Step(List<String> arguments, String output) {}

  private DocExamples() {}

  /** The README's. */
  public static List<Step> transcript() {
    return STEP.matcher(page("../README.md"))
        .results()
        .map(step -> new Step(List.of(step.group(1).split(" ", -1)), step.group(2)))
        .toList();
  }

  public static String page(String name) {
    return Unchecked.call(() -> Files.readString(Lab.checkout().resolve("docs").resolve(name)));
  }

  /** All of a page's shell blocks, as one script. */
  public static String commands(String page) {
    return blocks(page(page)).collect(joining());
  }

  /** Each of a page's shell blocks. */
  public static List<String> commandBlocks(String page) {
    return blocks(page(page)).toList();
  }

  /** The first shell block under that heading. */
  public static String commands(String page, String heading) {
    String text = page(page);
    return blocks(text.substring(text.indexOf("# " + heading + "\n"))).findFirst().orElseThrow();
  }

  /** The package that Maven has built. */
  public static Path tarball() {
    return Lab.checkout()
        .resolve("cli/target/muster-" + System.getProperty("muster.version") + ".tar.gz");
  }

  private static Stream<String> blocks(String text) {
    return BLOCK.matcher(text).results().map(block -> block.group(1));
  }
}
