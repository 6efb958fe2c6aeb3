package dev.muster.lab;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.List;
import java.util.Locale;
import org.bouncycastle.crypto.generators.OpenBSDBCrypt;

/**
 * A real image registry. It serves the same images at two addresses, one of which requires a
 * password.
 */
public final class LabRegistry {
  /** Also the engines' mirror, so {@code library/NAME} here stands in for Docker Hub's NAME. */
  public static final String OPEN = Lab.ADDRESS + ":5000";

  public static final String GUARDED = Lab.ADDRESS + ":5001";

  private static final String TYPE = "application/vnd.docker.";
  private static final String MANIFEST = TYPE + "distribution.manifest.v2+json";
  private static final String MANIFEST_LIST = TYPE + "distribution.manifest.list.v2+json";

  private final NamespaceSandbox machine;
  private final Path openLog;

  LabRegistry(NamespaceSandbox machine, ServerLogs logs) {
    this.machine = machine;
    Path passwords = machine.write("htpasswd", "");
    openLog = logs.kept("registry-open");
    serve(openLog, "open", OPEN, "");
    serve(
        logs.kept("registry-guarded"),
        "guarded",
        GUARDED,
        "auth: {htpasswd: {realm: lab, path: " + passwords + "}}");
  }

  /**
   * Pushes an image, or moves its tag.
   *
   * @param name as in "shop/web:1"
   * @return its whole name at the open address
   */
  @CanIgnoreReturnValue
  public String push(String name, Image image) {
    return pushAttested(name, image, "");
  }

  /**
   * The same, with an attestation beside the image, as BuildKit adds one. Empty text gives none.
   */
  @CanIgnoreReturnValue
  public String pushAttested(String name, Image image, String attestation) {
    String repository = name.substring(0, name.indexOf(':'));
    ImageBlob configuration = upload(repository, image.configuration());
    List<JsonObject> layers =
        image.layers().stream()
            .map(
                layer ->
                    upload(repository, layer.gzipped())
                        .descriptor(TYPE + "image.rootfs.diff.tar.gzip"))
            .toList();
    ImageBlob manifest =
        ImageBlob.of(
            document(MANIFEST)
                .put("config", configuration.descriptor(TYPE + "container.image.v1+json"))
                .put("layers", layers));
    put(url(repository + "/manifests/" + manifest.digest()), MANIFEST, manifest);

    var entries = JsonArray.of(manifest.descriptor(MANIFEST).put("platform", image.platform()));
    if (!attestation.isEmpty()) entries.add(attest(repository, manifest, attestation));
    put(
        manifestUrl(name),
        MANIFEST_LIST,
        ImageBlob.of(document(MANIFEST_LIST).put("manifests", entries)));
    return OPEN + "/" + name;
  }

  /** What a tag stands for, as in "sha256:…". */
  public String digest(String name) {
    return header(
        "docker-content-digest", "--head", "-H", "Accept: " + MANIFEST_LIST, manifestUrl(name));
  }

  /** How often a manifest was fetched from the open address: what Docker Hub counts as pulls. */
  public long manifestDownloads(String repository) {
    return Unchecked.call(() -> Files.readAllLines(openLog)).stream()
        .filter(line -> line.contains("\"GET /v2/" + repository + "/manifests/"))
        .count();
  }

  public void delete(String name) {
    curl("-X", "DELETE", url(name.substring(0, name.indexOf(':')) + "/manifests/" + digest(name)));
  }

  /** From now on, the guarded address accepts this login and no other. */
  public void accept(String username, String password) {
    String hash = OpenBSDBCrypt.generate(password.toCharArray(), SecureRandom.getSeed(16), 4);
    machine.write("htpasswd", username + ":" + hash + "\n");
  }

  private void serve(Path log, String name, String address, String more) {
    String config =
        """
        version: 0.1
        storage: {filesystem: {rootdirectory: /run/registry}, delete: {enabled: true}}
        http: {addr: "%s"}
        %s
        """
            .formatted(address, more);
    machine
        .command("docker-registry", "serve", machine.write(name + ".yaml", config).toString())
        .serve(log)
        .await(
            "an answer",
            () -> machine.command("curl", "-s", "http://" + address).run().exitCode() == 0);
  }

  private JsonObject attest(String repository, ImageBlob subject, String text) {
    ImageBlob statement = upload(repository, ImageBlob.of(JsonObject.of("comment", text)));
    ImageBlob manifest =
        ImageBlob.of(
            document(MANIFEST)
                .put("config", statement.descriptor(TYPE + "container.image.v1+json"))
                .put("layers", List.of()));
    put(url(repository + "/manifests/" + manifest.digest()), MANIFEST, manifest);
    return manifest
        .descriptor(MANIFEST)
        .put("platform", JsonObject.of("os", "unknown", "architecture", "unknown"))
        .put(
            "annotations",
            JsonObject.of(
                "vnd.docker.reference.type",
                "attestation-manifest",
                "vnd.docker.reference.digest",
                subject.digest()));
  }

  private ImageBlob upload(String repository, ImageBlob blob) {
    String location = header("location", "-X", "POST", url(repository + "/blobs/uploads/"));
    put(location + "&digest=" + blob.digest(), "application/octet-stream", blob);
    return blob;
  }

  private void put(String url, String type, ImageBlob blob) {
    curl(
        "-X",
        "PUT",
        "-H",
        "Content-Type: " + type,
        "--data-binary",
        "@" + machine.write("upload", blob.bytes()),
        url);
  }

  private String header(String name, String... request) {
    return machine.command("curl", "-sSfi").with(request).run().succeeded().lines().stream()
        .filter(line -> line.toLowerCase(Locale.ROOT).startsWith(name + ":"))
        .map(line -> line.substring(name.length() + 1).strip())
        .findFirst()
        .orElseThrow();
  }

  private void curl(String... request) {
    machine.command("curl", "-sS", "--fail-with-body").with(request).run().succeeded();
  }

  private static JsonObject document(String mediaType) {
    return new JsonObject().put("schemaVersion", 2).put("mediaType", mediaType);
  }

  private static String manifestUrl(String name) {
    return url(name.replace(":", "/manifests/"));
  }

  private static String url(String path) {
    return "http://" + OPEN + "/v2/" + path;
  }
}
