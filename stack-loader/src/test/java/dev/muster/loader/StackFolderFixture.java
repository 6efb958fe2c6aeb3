package dev.muster.loader;

import com.google.common.io.Resources;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Writes stack files to a folder and loads them. */
record StackFolderFixture(Path folder) {
  static String resource(String name) throws IOException {
    return Resources.toString(Resources.getResource(name), StandardCharsets.UTF_8);
  }

  /** With the files that every-key.yaml refers to. */
  static StackFolderFixture forEveryKey(Path folder) throws IOException {
    var project = new StackFolderFixture(folder);
    project.write("web.env", "MODE=test\nQUOTED='kept'\n");
    project.write("web.labels", "team=sales\ntier=none\n");
    project.write("base.yaml", "services: {base: {stop_signal: SIGINT}}");
    project.write("cache.yaml", "services: {cache: {image: 'cache:$MODE', network_mode: none}}");
    return project;
  }

  Path write(String name, String text) throws IOException {
    Path file = folder.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.writeString(file, text);
  }

  /** Saves the texts as 1.yaml, 2.yaml and so on, and loads them in that order. */
  LoadedStack load(String... texts) throws IOException, LoadException {
    List<Path> files = new ArrayList<>();
    for (String text : texts) files.add(write((files.size() + 1) + ".yaml", text));
    return load(files, List.of(), Map.of());
  }

  static LoadedStack load(List<Path> files, List<Path> envFiles, Map<String, String> environment)
      throws LoadException {
    return StackLoader.fromFiles(
        "shop", files, envFiles, environment, InputStream.nullInputStream());
  }

  static RenderedComposeFile render(Path... files) throws LoadException {
    return StackLoader.render(
        Optional.empty(),
        List.of(files),
        List.of(),
        Map.of("HOME", "/home/me"),
        InputStream.nullInputStream());
  }
}
