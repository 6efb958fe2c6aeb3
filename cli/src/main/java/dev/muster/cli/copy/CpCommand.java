package dev.muster.cli.copy;

import static dev.muster.api.v1.FileType.FILE_TYPE_FILE;
import static dev.muster.api.v1.FileType.FILE_TYPE_FOLDER;
import static dev.muster.api.v1.FileType.FILE_TYPE_SPECIAL;
import static dev.muster.api.v1.FileType.FILE_TYPE_UNSPECIFIED;
import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.muster.api.v1.CopyPath;
import dev.muster.api.v1.ExecPlace;
import dev.muster.api.v1.FileCopy;
import dev.muster.api.v1.FileType;
import dev.muster.cli.CommandException;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.rest.RestJson;
import dev.muster.rules.FileErrors;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "cp",
    description = {
      "Copy files to or from a task, on whichever node it is, as `docker cp` does.",
      "One side is TARGET:PATH, where TARGET is a task, or a service for one of its running tasks."
    },
    footer = {
      "  muster cp shop_db:/backups/dump.sql .",
      "  muster cp ./site/. shop_web.2:/var/www",
      "  muster cp shop_web:/var/log - | tar -t"
    })
final class CpCommand extends BaseClientCommand {
  @Parameters(
      index = "0",
      paramLabel = "SOURCE",
      converter = NonBlank.class,
      description = "A path, TARGET:PATH, or - for a tar archive on standard input.")
  private String sourceText = "";

  @Parameters(
      index = "1",
      paramLabel = "DESTINATION",
      converter = NonBlank.class,
      description = "A path, TARGET:PATH, or - for a tar archive on standard output.")
  private String destinationText = "";

  @Option(
      names = {"-L", "--follow-link"},
      description = "If SOURCE is a symbolic link, copy what it leads to.")
  private boolean followLink;

  @Option(
      names = {"-a", "--archive"},
      description = "Keep the files' user and group ids. Default: root's in a task, yours here.")
  private boolean keepOwners;

  @Override
  protected void execute() {
    CopyArgument source = CopyArgument.parse(sourceText);
    CopyArgument destination = CopyArgument.parse(destinationText);
    if (source.isLocal() == destination.isLocal())
      throw usageError("exactly one of SOURCE and DESTINATION must be TARGET:PATH");
    if (json && destination.isStream()) throw usageError("--json and - both need standard output");
    if (followLink && source.isStream()) throw usageError("--follow-link needs a path as SOURCE");
    try (var call = new CopyFilesClient(environment)) {
      if (source.isLocal()) upload(call, source, destination);
      else download(call, source, destination);
      ExecPlace place = call.place();
      if (json) environment.print(RestJson.print(place));
      else
        environment.printErr(
            "copied %s %s on %s"
                .formatted(source.isLocal() ? "to" : "from", place.getTask(), place.getNode()));
    } catch (IOException e) {
      throw failure("cannot copy %s to %s: %s".formatted(source, destination, describe(e)));
    } catch (InvalidPathException e) {
      throw failure("a file's name does not fit this system or its locale: " + e.getMessage());
    }
  }

  private void upload(CopyFilesClient call, CopyArgument source, CopyArgument destination)
      throws IOException {
    var copy = FileCopy.newBuilder().setPath(destination.path()).setToTask(true);
    OutputStream archive = call.upload();
    if (source.isStream()) {
      if (call.start(destination.target(), copy).getType() != FILE_TYPE_FOLDER)
        throw failure("an archive needs a folder, and " + destination + " is none");
      environment.in().transferTo(archive);
    } else {
      Path root = Path.of(source.path());
      if (followLink || source.mustBeFolder()) root = root.toRealPath();
      boolean isFolder =
          Files.readAttributes(root, BasicFileAttributes.class, NOFOLLOW_LINKS).isDirectory();
      if (!isFolder && source.mustBeFolder()) throw failure("there is no folder " + source);
      String name =
          source.nameOfCopy(isFolder, destination, call.start(destination.target(), copy));
      new ArchiveWriter(archive, keepOwners, this::warn).write(root, name);
    }
    archive.flush();
    call.finish();
  }

  private void download(CopyFilesClient call, CopyArgument source, CopyArgument destination)
      throws IOException {
    var copy = FileCopy.newBuilder().setPath(source.path()).setFollowLink(followLink);
    CopyPath origin = call.start(source.target(), copy);
    FileType type = origin.getType();
    if (destination.isStream()) {
      try {
        call.download().transferTo(environment.out());
      } catch (IOException e) {
        throw CommandException.cannotWriteOutput(e);
      }
      return;
    }
    if (type == FILE_TYPE_SPECIAL) throw failure(source + " is neither a file nor a folder");
    Path path = Path.of(destination.path()).toAbsolutePath();
    // An earlier copy may have made the link, and so the task may have chosen where it leads.
    if (Files.isSymbolicLink(path) && !destination.mustBeFolder())
      throw failure(
          destination + " is a link: remove it, or end it with / to copy into its folder");
    if (Files.exists(path)) path = path.toRealPath();
    CopyPath found = describeLocal(path);
    boolean intoFolder = found.getType() == FILE_TYPE_FOLDER;

    String name = source.nameOfCopy(type == FILE_TYPE_FOLDER, destination, found);
    Path folder = intoFolder ? path : requireNonNull(path.getParent());
    if (!Files.isDirectory(folder)) throw failure("there is no folder " + folder);
    try (var extractor = new ArchiveExtractor(folder, keepOwners, this::warn)) {
      boolean hasRoot = !source.meansContents() && !origin.getName().isEmpty();
      extractor.stage(call.download(), hasRoot, type);
      call.finish();
      extractor.moveTo(folder.resolve(name));
    }
  }

  private static CopyPath describeLocal(Path path) {
    FileType type = Files.exists(path) ? FILE_TYPE_SPECIAL : FILE_TYPE_UNSPECIFIED;
    if (Files.isDirectory(path)) type = FILE_TYPE_FOLDER;
    if (Files.isRegularFile(path)) type = FILE_TYPE_FILE;
    String name = Objects.toString(path.getFileName(), "");
    return CopyPath.newBuilder().setType(type).setName(name).build();
  }

  private static String describe(IOException error) {
    return (error instanceof FileSystemException known ? known.getFile() + ": " : "")
        + FileErrors.describe(error);
  }

  private void warn(String warning) {
    environment.printErr("warning: " + warning);
  }
}
