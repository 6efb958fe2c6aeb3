package dev.muster.cli.cluster;

import static dev.muster.cli.CommandException.usageError;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.ListFilesResponse;
import dev.muster.api.v1.RemoveFileRequest;
import dev.muster.api.v1.SetFileRequest;
import dev.muster.api.v1.StoredFile;
import dev.muster.cli.change.BaseChangeCommand;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.format.HumanFormat;
import dev.muster.cli.format.TextTable;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.CpuAndMemoryFormat;
import dev.muster.rules.FileTemplates;
import dev.muster.rules.InputLimits;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

/** {@code muster secret} and {@code muster config}, which share their subcommands. */
final class SecretAndConfigCommands {
  private SecretAndConfigCommands() {}

  @Command(
      name = "secret",
      description =
          "Store secrets that stacks can declare as external. No command shows their content.",
      subcommands = {Create.class, Ls.class, Rm.class},
      footerHeading = "%nExamples:%n",
      footer = {
        "  openssl rand -hex 20 | muster secret create db_password -",
        "  muster secret ls"
      })
  static final class Secret {}

  @Command(
      name = "config",
      description = "Store configuration files that stacks can declare as external.",
      subcommands = {Create.class, Ls.class, Rm.class},
      footerHeading = "%nExamples:%n",
      footer = {"  muster config create site nginx.conf", "  muster config ls"})
  static final class Config {}

  @Command(
      name = "create",
      description = "Store a file's content under a name.",
      footer = {
        "  ${PARENT-COMMAND-FULL-NAME} create site ./site.txt",
        "  ${PARENT-COMMAND-FULL-NAME} create --replace site - <new.txt"
      })
  static final class Create extends BaseChangeCommand {
    @ParentCommand private Object parent = new Secret();

    @Parameters(
        index = "0",
        paramLabel = "NAME",
        converter = NonBlank.class,
        description = "Its whole name.")
    private String name = "";

    @Parameters(index = "1", paramLabel = "FILE", description = "A file, or - for standard input.")
    private String file = "";

    @Option(
        names = "--replace",
        description = "If it exists, change its content, and roll out the services that use it.")
    private boolean replace;

    @Option(
        names = "--template-driver",
        paramLabel = "DRIVER",
        description = "golang, to fill the file in for each task.")
    private String templateDriver = "";

    @Option(
        names = "--label",
        paramLabel = "NAME=VALUE",
        mapFallbackValue = "",
        description = "Repeatable.")
    private Map<String, String> labels = new LinkedHashMap<>();

    @Override
    protected ChangeResponse change() {
      if (!Set.of("", FileTemplates.DRIVER).contains(templateDriver))
        throw usageError("--template-driver can only be " + FileTemplates.DRIVER);
      var request =
          SetFileRequest.newBuilder()
              .setName(name)
              .setContent(content())
              .setReplace(replace)
              .setTemplated(!templateDriver.isEmpty())
              .putAllLabels(labels)
              .build();
      return submit(parent instanceof Secret ? ApiRoute.SET_SECRET : ApiRoute.SET_CONFIG, request);
    }

    @Override
    protected List<String> describe(ChangeResponse change) {
      return Stream.concat(Stream.of(name + ": stored"), super.describe(change).stream()).toList();
    }

    private ByteString content() {
      String source = file.equals("-") ? "standard input" : file;
      try (InputStream in =
          file.equals("-") ? environment.in() : Files.newInputStream(Path.of(file))) {
        byte[] content = in.readNBytes(InputLimits.CONTENT_BYTES + 1);
        if (content.length > InputLimits.CONTENT_BYTES)
          throw usageError(
              source + " is larger than " + CpuAndMemoryFormat.bytes(InputLimits.CONTENT_BYTES));
        // Empty input usually means that an earlier command in the pipe failed.
        if (content.length == 0) throw usageError(source + " is empty");
        return ByteString.copyFrom(content);
      } catch (NoSuchFileException e) {
        throw usageError("there is no file " + source);
      } catch (AccessDeniedException e) {
        throw usageError("this user may not read " + source);
      } catch (IOException e) {
        throw usageError("cannot read " + source + ": " + e.getMessage());
      }
    }
  }

  @Command(
      name = "ls",
      description = "List them, with the services that use each.",
      footer = "  ${PARENT-COMMAND-FULL-NAME} ls")
  static final class Ls extends BaseClientCommand {
    @ParentCommand private Object parent = new Secret();

    @Override
    protected void execute() {
      ApiRoute route = parent instanceof Secret ? ApiRoute.LIST_SECRETS : ApiRoute.LIST_CONFIGS;
      var response = gateway().get(route, ListFilesResponse.getDefaultInstance());
      print(response, Ls::table);
    }

    private static String table(ListFilesResponse response) {
      return new TextTable<>(response.getFilesList())
          .column("NAME", StoredFile::getName)
          .column("STACK", StoredFile::getStack)
          .column("UPDATED", file -> HumanFormat.time(file.getUpdateTime()))
          .column("SERVICES", file -> String.join(", ", file.getServicesList()))
          .toString();
    }
  }

  @Command(
      name = "rm",
      description = "Remove one that no service uses.",
      footer = "  ${PARENT-COMMAND-FULL-NAME} rm site")
  static final class Rm extends BaseClientCommand {
    @ParentCommand private Object parent = new Secret();

    @Parameters(paramLabel = "NAME", converter = NonBlank.class, description = "Its whole name.")
    private String name = "";

    @Override
    protected void execute() {
      var request = RemoveFileRequest.newBuilder().setName(name).build();
      ApiRoute route = parent instanceof Secret ? ApiRoute.REMOVE_SECRET : ApiRoute.REMOVE_CONFIG;
      var response = gateway().call(route, request, StoredFile.getDefaultInstance());
      print(response, file -> file.getName() + ": removed");
    }
  }
}
