package dev.muster.loader.render;

import static com.google.common.io.Files.simplifyPath;

import com.google.common.base.Splitter;
import dev.muster.loader.values.YamlCursor;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Renders one item of a service's "volumes" as Compose parses it, Windows paths included. */
final class VolumeLongSyntaxRenderer {
  private static final Pattern PART = Pattern.compile("((?:\\p{L}:)?[^:]*+)(:|\\z)");
  private static final Pattern PATH = Pattern.compile("[./~]|\\\\\\\\|\\p{L}:");
  private static final Pattern PROPAGATION = Pattern.compile("r?(private|shared|slave)");

  private VolumeLongSyntaxRenderer() {}

  static RenderedMapping render(YamlCursor item, String section, LongSyntaxRenderer renderer) {
    RenderedMapping mount = item.isMapping() ? longForm(item, section, renderer) : shortForm(item);
    if (mount.text("type").equals("bind")) {
      String source = mount.has("source") ? mount.text("source") : ".";
      mount.with("source", renderer.path(source, item.location()));
    }
    return mount.with("target", simplifyPath(mount.text("target")));
  }

  private static RenderedMapping longForm(
      YamlCursor item, String section, LongSyntaxRenderer renderer) {
    if (item.required("type").text().equals("bind")) item.required("source");
    item.required("target");
    RenderedMapping mount = renderer.section(item, section);
    mount.find("bind").ifPresent(bind -> bind.fields().remove("create_host_path", true));
    return mount;
  }

  private static RenderedMapping shortForm(YamlCursor item) {
    String text = item.text();
    var mount = new RenderedMapping().with("type", "volume");
    if (text.length() == 1 || text.length() == 2) return mount.with("target", text);
    List<String> parts = new ArrayList<>();
    for (Matcher part = PART.matcher(text); part.find() && parts.size() <= 3; ) {
      parts.add(part.group(1));
      if (part.group(2).isEmpty()) break;
    }
    if (parts.size() > 3 || parts.contains("")) {
      throw item.invalid("'" + text + "' is not SOURCE:TARGET or SOURCE:TARGET:OPTIONS");
    }
    String source = parts.size() == 1 ? "" : parts.get(0);
    if (PATH.matcher(source).lookingAt()) mount.with("type", "bind");
    mount.withText("source", source).with("target", parts.get(parts.size() == 1 ? 0 : 1));
    mount.getOrCreate(mount.text("type"));
    if (parts.size() == 3)
      Splitter.on(',').split(parts.get(2)).forEach(word -> applyOption(word, mount));
    return mount;
  }

  private static void applyOption(String word, RenderedMapping mount) {
    switch (word) {
      case "ro" -> mount.with("read_only", true);
      case "rw" -> mount.fields().remove("read_only");
      case "nocopy" -> mount.getOrCreate("volume").with("nocopy", true);
      case "z", "Z" -> mount.getOrCreate("bind").with("selinux", word);
      default -> {
        if (PROPAGATION.matcher(word).matches())
          mount.getOrCreate("bind").with("propagation", word);
      }
    }
  }
}
