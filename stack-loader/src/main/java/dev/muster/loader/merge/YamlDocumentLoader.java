package dev.muster.loader.merge;

import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.source.SourceFile;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.values.ConfigValue;
import dev.muster.loader.yaml.YamlReader;
import dev.muster.loader.yaml.YamlValue;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Parses the YAML files of one stack, and limits their total number and size.
 */
public final class YamlDocumentLoader {
  private static final int MOST_FILES = 1_000;
  // Limited because each document is merged into the result of all earlier documents.
  private static final int MOST_IN_A_FILE = 100;
  private static final int MOST_WEIGHT = 500_000;
  private static final Pattern REMOTE = Pattern.compile("[a-z]+://|git@");

  private final StackFileSystem surroundings;
  private final Diagnostics findings;
  private final ExpansionLimit files =
      new ExpansionLimit(
          MOST_FILES, "a stack may have at most " + MOST_FILES + " files and YAML documents");
  private final ExpansionLimit weight =
      new ExpansionLimit(
          MOST_WEIGHT, "the stack is too large once 'extends' and 'include' are followed");

  public YamlDocumentLoader(StackFileSystem surroundings, Diagnostics findings) {
    this.surroundings = surroundings;
    this.findings = findings;
  }

  public List<YamlValue> of(SourceFile source) {
    List<YamlValue> documents = YamlReader.documents(source, findings);
    if (documents.size() > MOST_IN_A_FILE) {
      throw new ExpansionLimit.Exceeded(
          documents.get(MOST_IN_A_FILE).place(),
          "a file may have at most " + MOST_IN_A_FILE + " YAML documents");
    }
    for (YamlValue document : documents) {
      files.spend(document.place(), 1);
      payFor(document);
    }
    return documents;
  }

  /**
   * Reads the file that an "include" or "extends" path names. URLs are rejected.
   */
  SourceFile source(ConfigValue path) {
    if (REMOTE.matcher(path.text()).lookingAt()) {
      throw path.invalid("Muster fetches no stack files; download it, and write its path");
    }
    return surroundings
        .read(path.text(), path.place())
        .orElseThrow(() -> path.invalid("there is no file " + absolute(path)));
  }

  String absolute(ConfigValue path) {
    return surroundings.absolute(path.text(), path.place());
  }

  String folderOf(ConfigValue path) {
    return surroundings.absolute(absolute(path) + "/..", path.place());
  }

  Optional<SourceFile> dotEnv(String folder, SourceLocation from) {
    return surroundings.dotEnv(folder, from);
  }

  void payFor(YamlValue copy) {
    weight.spend(copy.place(), copy.weight());
  }
}
