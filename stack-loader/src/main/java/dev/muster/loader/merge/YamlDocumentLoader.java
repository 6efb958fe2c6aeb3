package dev.muster.loader.merge;

import dev.muster.loader.diagnostics.Diagnostics;
import dev.muster.loader.diagnostics.ExpansionLimit;
import dev.muster.loader.diagnostics.SourceLocation;
import dev.muster.loader.source.SourceFile;
import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.values.YamlCursor;
import dev.muster.loader.yaml.YamlReader;
import dev.muster.loader.yaml.YamlValue;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Parses the YAML files of one stack, and limits their total number and size. */
public final class YamlDocumentLoader {
  private static final int MAX_FILES = 1_000;
  // Limited because each document is merged into the result of all earlier documents.
  private static final int MAX_DOCUMENTS_PER_FILE = 100;
  private static final int MAX_WEIGHT = 500_000;
  private static final Pattern REMOTE = Pattern.compile("[a-z]+://|git@");

  private final StackFileSystem fileSystem;
  private final Diagnostics diagnostics;
  private final ExpansionLimit fileLimit =
      new ExpansionLimit(
          MAX_FILES, "a stack may have at most " + MAX_FILES + " files and YAML documents");
  private final ExpansionLimit weightLimit =
      new ExpansionLimit(
          MAX_WEIGHT, "the stack is too large once 'extends' and 'include' are followed");

  public YamlDocumentLoader(StackFileSystem fileSystem, Diagnostics diagnostics) {
    this.fileSystem = fileSystem;
    this.diagnostics = diagnostics;
  }

  public List<YamlValue> parse(SourceFile source) {
    List<YamlValue> documents = YamlReader.documents(source, diagnostics);
    if (documents.size() > MAX_DOCUMENTS_PER_FILE) {
      throw new ExpansionLimit.Exceeded(
          documents.get(MAX_DOCUMENTS_PER_FILE).location(),
          "a file may have at most " + MAX_DOCUMENTS_PER_FILE + " YAML documents");
    }
    for (YamlValue document : documents) {
      fileLimit.spend(document.location(), 1);
      charge(document);
    }
    return documents;
  }

  /** Reads the file that an "include" or "extends" path names. URLs are rejected. */
  SourceFile source(YamlCursor path) {
    if (REMOTE.matcher(path.text()).lookingAt()) {
      throw path.invalid("Muster fetches no stack files; download it, and write its path");
    }
    return fileSystem
        .read(path.text(), path.location())
        .orElseThrow(() -> path.invalid("there is no file " + absolutePath(path)));
  }

  String absolutePath(YamlCursor path) {
    return fileSystem.absolutePath(path.text(), path.location());
  }

  String folderOf(YamlCursor path) {
    return fileSystem.absolutePath(absolutePath(path) + "/..", path.location());
  }

  Optional<SourceFile> dotEnv(String folder, SourceLocation from) {
    return fileSystem.readDotEnv(folder, from);
  }

  void charge(YamlValue copy) {
    weightLimit.spend(copy.location(), copy.weight());
  }
}
