package dev.muster.cli.access;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.CreateCredentialRequest;
import dev.muster.api.v1.IssuedCredential;
import dev.muster.cli.CommandException;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.ArgumentConverters.Timeout;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.client.CredentialVariable;
import dev.muster.cli.format.HumanFormat;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.Pem;
import dev.muster.trust.TlsCredentials;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.KeyPair;
import java.security.PrivateKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

@Command(
    name = "create",
    description = {
      "Make a credential: a folder that works as MUSTER_HOME on any host, and with curl.",
      "Its key is made here, and is sent nowhere."
    },
    footer = {
      "  muster access create ada --role admin",
      "  muster access create dashboard --lifetime 2160h --out /etc/dashboard/muster",
      "  muster access create ci --role deployer --stack shop --export",
      "  MUSTER_HOME=./ada muster ls"
    })
final class AccessCreateCommand extends BaseClientCommand {
  @Parameters(
      paramLabel = "NAME",
      converter = NameConverter.class,
      description = "Its holder, as events will name them.")
  private String name = "";

  @Option(
      names = "--role",
      paramLabel = "ROLE",
      converter = RoleConverter.class,
      description = "admin, deployer or read-only (default: read-only).")
  private CertificateRole role = CertificateRole.READ_ONLY;

  @Option(
      names = "--stack",
      paramLabel = "STACK",
      description = "A stack that a deployer is limited to. Repeat it for more.")
  private List<String> stacks = new ArrayList<>();

  @Option(
      names = "--grant",
      paramLabel = "GRANT",
      description = "One thing outside those stacks that a deployer may use, as in network:proxy.")
  private List<String> grants = new ArrayList<>();

  @Option(
      names = "--lifetime",
      paramLabel = "DURATION",
      converter = Timeout.class,
      description = "How long it can be used (default: 8760h, a year).")
  private @Nullable Duration lifetime;

  @Option(
      names = "--out",
      paramLabel = "FOLDER",
      converter = NonBlank.class,
      description = "The folder to make, which must not exist (default: ./NAME).")
  private @Nullable String out;

  @Option(
      names = "--export",
      description = "Make no folder, and print the credential as one line, for MUSTER_CREDENTIAL.")
  private boolean export;

  @Override
  protected void execute() {
    if (export && (out != null || json))
      throw usageError("--export prints one line, so it goes with neither --out nor --json");
    KeyPair keys = Pem.newKeys();
    if (export) export(keys);
    else saveInFolder(keys, Path.of(out == null ? name : out));
  }

  private void export(KeyPair keys) {
    IssuedCredential issued = create(keys);
    environment.print(
        CredentialVariable.encode(
            issued.getGatewaysList(), CredentialRenewer.parse(issued, keys.getPrivate())));
    environment.printErr(describe(issued, "for MUSTER_CREDENTIAL"));
  }

  private void saveInFolder(KeyPair keys, Path folder) {
    // Make the folder first, so that no credential is issued that cannot be saved.
    makeFolder(folder);
    IssuedCredential issued;
    try {
      issued = create(keys);
    } catch (CommandException failure) {
      deleteEmptyFolder(folder);
      throw failure;
    }
    writeCredential(folder, issued, keys.getPrivate());
    print(issued, made -> describe(made, "in " + folder));
  }

  private String describe(IssuedCredential issued, String where) {
    String expiry = HumanFormat.time(issued.getCredential().getExpireTime());
    return "Made the %s credential %s %s. It lasts until %s."
        .formatted(role.displayName(), name, where, expiry);
  }

  private IssuedCredential create(KeyPair keys) {
    var request =
        CreateCredentialRequest.newBuilder()
            .setName(name)
            .setRole(role.displayName())
            .addAllStacks(stacks)
            .addAllGrants(grants)
            .setPublicKey(ByteString.copyFrom(keys.getPublic().getEncoded()));
    if (lifetime != null) request.setLifetime(ProtoTimes.proto(lifetime));
    return gateway()
        .call(ApiRoute.CREATE_CREDENTIAL, request.build(), IssuedCredential.getDefaultInstance());
  }

  private static void makeFolder(Path folder) {
    try {
      Files.createDirectory(
          folder,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    } catch (FileAlreadyExistsException e) {
      throw usageError(folder + " exists: name a new folder with --out");
    } catch (NoSuchFileException e) {
      throw usageError("cannot make " + folder + ": its parent does not exist");
    } catch (IOException e) {
      throw usageError("cannot make " + folder + ": " + e);
    }
  }

  private void deleteEmptyFolder(Path folder) {
    try {
      Files.delete(folder);
    } catch (IOException e) {
      environment.printErr("The empty folder " + folder + " is left: " + e);
    }
  }

  private void writeCredential(Path folder, IssuedCredential issued, PrivateKey key) {
    try {
      Path tls = Files.createDirectory(folder.resolve("tls"));
      TlsCredentials credentials = CredentialRenewer.parse(issued, key);
      new KeyFolder(tls).writeTrusted(credentials.trusted());
      Pem.write(credentials, tls, "user");
      Files.write(folder.resolve("gateways"), issued.getGatewaysList());
    } catch (IOException e) {
      throw failure(
          "the credential was made, but %s cannot be written: %s\nEnd it with `muster access revoke %s`."
              .formatted(folder, e, name));
    }
  }

  /** Validates the name on the client as well, because it is used as a path. */
  static final class NameConverter implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      if (ObjectNames.isValid(text)) return text;
      throw new TypeConversionException(
          "'" + text + "' is not a credential's name: " + ObjectNames.RULE);
    }
  }

  static final class RoleConverter implements ITypeConverter<CertificateRole> {
    @Override
    public CertificateRole convert(String text) {
      return CertificateRole.fromName(text)
          .filter(CertificateRole::isUser)
          .orElseThrow(() -> ArgumentConverters.expected("admin, deployer or read-only", text));
    }
  }
}
