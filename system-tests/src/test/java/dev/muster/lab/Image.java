package dev.muster.lab;

import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A stand-in image, made from this machine's static busybox. */
public final class Image {
  /** The default command. Unlike a bare httpd as the first process, it ends on SIGTERM. */
  public static final String SERVE = "trap exit TERM; httpd -f -p 80 -h /www & wait";

  /** A command that goes on serving after SIGTERM, and notes the signal in its log. */
  public static final String SERVE_STUBBORNLY =
      "trap 'echo ignored TERM' TERM; httpd -f -p 80 -h /www & while true; do wait; done";

  private static final String NATIVE =
      System.getProperty("os.arch").equals("aarch64") ? "arm64" : "amd64";
  private static final ImageBlob BUSYBOX = busybox();

  private final List<ImageBlob> layers;
  private final JsonObject settings;
  private final String architecture;

  private Image(List<ImageBlob> layers, JsonObject settings, String architecture) {
    this.layers = layers;
    this.settings = settings;
    this.architecture = architecture;
  }

  /**
   * Serves on port 80: the text at {@code /}, its host name at {@code /cgi-bin/host}, and both
   * after N seconds at {@code /cgi-bin/slow?N}. The text also makes its top layer its own.
   */
  public static Image web(String text) {
    ImageBlob site =
        new ImageBlob.Tar()
            .file("www/index.html", text + "\n")
            .file("www/cgi-bin/host", cgi("hostname"))
            .file(
                "www/cgi-bin/slow",
                cgi("sleep \"$QUERY_STRING\"; echo $(cat /www/index.html) $(hostname)"))
            .finish();
    var settings =
        new JsonObject().put("Env", List.of("PATH=/bin")).put("Cmd", List.of("sh", "-c", SERVE));
    return new Image(List.of(BUSYBOX, site), settings, NATIVE);
  }

  public Image withFile(String path, String text) {
    return with(new ImageBlob.Tar().file(path, text).finish());
  }

  /** Adds a page at {@code /cgi-bin/NAME} that answers with this shell line's output. */
  public Image withPage(String name, String shellLine) {
    return withFile("www/cgi-bin/" + name, cgi(shellLine));
  }

  /** Adds a layer of this size that does not compress. */
  public Image withBallast(int bytes) {
    var ballast = new byte[bytes];
    new Random().nextBytes(ballast);
    return with(new ImageBlob.Tar().file("ballast", ballast).finish());
  }

  /** Adds one of this machine's programs with its libraries, such as socat for a UDP server. */
  public Image withProgram(String name) {
    Path program = Prerequisites.find(name).orElseThrow();
    var tar = new ImageBlob.Tar().file("bin/" + name, read(program));
    librariesOf(program).forEach(library -> tar.file(library.toString(), read(library)));
    return with(tar.finish());
  }

  /** Adds files of this machine, at the same paths. */
  Image withFiles(Stream<Path> files) {
    var tar = new ImageBlob.Tar();
    files.distinct().forEach(file -> tar.file(file.toString(), read(file)));
    return with(tar.finish());
  }

  static Stream<Path> librariesOf(Path program) {
    return Pattern.compile("/\\S+")
        .matcher(outputOf("ldd", program.toString()))
        .results()
        .map(library -> Path.of(library.group()).normalize());
  }

  /** Sets a field of the image's configuration, such as Entrypoint, Cmd or StopSignal. */
  public Image withSetting(String name, Object value) {
    return new Image(layers, settings.copy().put(name, value), architecture);
  }

  /** The same, but claiming a processor that no lab host has. */
  public Image forAnotherPlatform() {
    return new Image(layers, settings, "s390x");
  }

  List<ImageBlob> layers() {
    return layers;
  }

  JsonObject platform() {
    return new JsonObject().put("os", "linux").put("architecture", architecture);
  }

  ImageBlob configuration() {
    var rootfs =
        new JsonObject()
            .put("type", "layers")
            .put("diff_ids", layers.stream().map(ImageBlob::digest).toList());
    return ImageBlob.of(platform().put("config", settings).put("rootfs", rootfs));
  }

  /** As {@code docker save} would write it. */
  byte[] archive(String name) {
    var tar = new ImageBlob.Tar().file("config.json", configuration().bytes());
    var files = new JsonArray();
    for (ImageBlob layer : layers) {
      String file = files.size() + ".tar";
      tar.file(file, layer.bytes());
      files.add(file);
    }
    var manifest =
        new JsonObject()
            .put("Config", "config.json")
            .put("RepoTags", List.of(name))
            .put("Layers", files);
    return tar.file("manifest.json", JsonArray.of(manifest).encode()).finish().bytes();
  }

  private Image with(ImageBlob layer) {
    return new Image(
        Stream.concat(layers.stream(), Stream.of(layer)).toList(), settings, architecture);
  }

  private static String cgi(String shellLine) {
    return "#!/bin/sh\nbody=$("
        + shellLine
        + ")\n"
        + "printf 'Content-Type: text/plain\\r\\nContent-Length: %d\\r\\n\\r\\n%s' ${#body} \"$body\"\n";
  }

  private static ImageBlob busybox() {
    Path busybox = Prerequisites.find("busybox").orElseThrow();
    var tar = new ImageBlob.Tar().file("bin/busybox", read(busybox)).file("tmp/", "");
    outputOf(busybox.toString(), "--list")
        .lines()
        .filter(applet -> !applet.equals("busybox"))
        .forEach(applet -> tar.link("bin/" + applet, "busybox"));
    return tar.finish();
  }

  private static byte[] read(Path file) {
    return Unchecked.call(() -> Files.readAllBytes(file));
  }

  static String outputOf(String... command) {
    return Unchecked.call(
        () ->
            new String(
                new ProcessBuilder(command).start().getInputStream().readAllBytes(),
                StandardCharsets.UTF_8));
  }
}
