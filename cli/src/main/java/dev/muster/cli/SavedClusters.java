package dev.muster.cli;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.muster.cli.client.ClientConfig;
import dev.muster.rules.DurableFiles;
import dev.muster.rules.ObjectNames;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** The clusters that a user keeps by name, each as a credential's folder, and the one in use. */
public record SavedClusters(Path configFolder) {
  /** Stands for this host's own home. */
  public static final String LOCAL = "local";

  public Path home(String name) {
    return clusters().resolve(name);
  }

  public boolean has(String name) {
    return ObjectNames.isValid(name) && Files.isDirectory(home(name));
  }

  public void require(String name) {
    if (!has(name))
      throw usageError("no cluster is saved as '" + name + "'. See `muster cluster ls`.");
  }

  public List<String> names() {
    if (!Files.isDirectory(clusters())) return List.of();
    try (Stream<Path> homes = Files.list(clusters())) {
      return homes.map(home -> home.getFileName().toString()).filter(this::has).sorted().toList();
    } catch (IOException e) {
      throw cannotUse(e);
    }
  }

  /** Empty for {@link #LOCAL}. */
  public Optional<String> current() {
    // Cheaper than the exception, for the commands of everyone who has saved no cluster.
    if (!Files.exists(currentFile())) return Optional.empty();
    try {
      return Optional.of(Files.readString(currentFile()).strip());
    } catch (IOException e) {
      throw cannotUse(e);
    }
  }

  public void use(String name) {
    try {
      if (name.equals(LOCAL)) {
        Files.deleteIfExists(currentFile());
        return;
      }
      require(name);
      DurableFiles.write(currentFile(), (name + "\n").getBytes(UTF_8));
    } catch (IOException e) {
      throw cannotUse(e);
    }
  }

  /** Replaces any credential of that name. A new folder appears whole or not at all. */
  public void save(String name, ClientConfig credential) {
    try {
      // Only its owner can enter a temporary folder.
      Path draft = Files.createTempDirectory(Files.createDirectories(clusters()), ".new");
      credential.saveIn(draft);
      delete(name);
      Files.move(draft, home(name), StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw cannotUse(e);
    }
  }

  public void remove(String name) {
    require(name);
    if (current().equals(Optional.of(name))) use(LOCAL);
    try {
      delete(name);
    } catch (IOException e) {
      throw cannotUse(e);
    }
  }

  private void delete(String name) throws IOException {
    if (has(name)) MoreFiles.deleteRecursively(home(name), RecursiveDeleteOption.ALLOW_INSECURE);
  }

  private Path clusters() {
    return configFolder.resolve("clusters");
  }

  private Path currentFile() {
    return configFolder.resolve("current-cluster");
  }

  private CommandException cannotUse(IOException error) {
    return failure("cannot use " + configFolder + ": " + error);
  }

  /** Accepts a name that a cluster can be saved under. It becomes a folder's name. */
  public static final class NewName implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      if (text.equals(LOCAL))
        throw new TypeConversionException("'" + LOCAL + "' stands for this host's own cluster");
      if (ObjectNames.isValid(text)) return text;
      throw new TypeConversionException(
          "'" + text + "' is not a cluster's name: " + ObjectNames.RULE);
    }
  }
}
