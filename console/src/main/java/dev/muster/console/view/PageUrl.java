package dev.muster.console.view;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import dev.muster.console.client.CallException;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.List;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;

/**
 * The URL of a view. Searches, pages and open dialogs are all in it, so that each can be reloaded,
 * shared between tabs and left with Back.
 */
public record PageUrl(List<String> path, SortedMap<String, String> query) {
  public static final String SEARCH = "q";
  public static final String PAGE = "page";
  public static final String ACTION = "do";
  public static final String TARGET = "on";
  public static final String VALUE = "to";
  public static final String PROGRESS = "op";

  public static PageUrl of(String... path) {
    return new PageUrl(List.of(path), new TreeMap<>());
  }

  public static PageUrl parse(String text) {
    try {
      var uri = new QueryStringDecoder(text);
      SortedMap<String, String> query = new TreeMap<>();
      uri.parameters().forEach((name, values) -> query.put(name, values.get(0)));
      List<String> path =
          Splitter.on('/')
              .omitEmptyStrings()
              .splitToStream(uri.rawPath())
              .map(part -> URLDecoder.decode(part, UTF_8))
              .toList();
      return new PageUrl(path, query);
    } catch (IllegalArgumentException e) {
      throw CallException.refused("this address has a broken escape");
    }
  }

  public static PageUrl stack(String name) {
    return of("stacks", name);
  }

  public static PageUrl service(String name) {
    return of("services", name);
  }

  public static PageUrl node(String name) {
    return of("nodes", name);
  }

  public static PageUrl logs(String target) {
    return of("logs", target);
  }

  public static PageUrl shell(String target) {
    return of("shell", target);
  }

  /** The page that deploys this stack, or for an empty name a new one. */
  public static PageUrl deploy(String stack) {
    return of("deploy").with("stack", stack);
  }

  /** A part of the path; empty if the path is shorter. */
  public String part(int index) {
    return index < path.size() ? path.get(index) : "";
  }

  /** A parameter; empty if it is missing. */
  public String get(String name) {
    return query.getOrDefault(name, "");
  }

  /** A parameter that is a whole number; zero if it is missing. */
  public int number(String name) {
    String text = get(name);
    if (text.matches("[0-9]{0,7}")) return text.isEmpty() ? 0 : Integer.parseInt(text);
    throw CallException.refused("'" + text + "' is not a whole number from 0 to 9999999");
  }

  /** Sets a parameter. An empty value removes it. */
  public PageUrl with(String name, Object value) {
    SortedMap<String, String> changed = new TreeMap<>(query);
    if (value.toString().isEmpty()) changed.remove(name);
    else changed.put(name, value.toString());
    return new PageUrl(path, changed);
  }

  public PageUrl withoutDialog() {
    return with(ACTION, "").with(TARGET, "").with(VALUE, "").with(PROGRESS, "");
  }

  @Override
  public String toString() {
    var text = new StringJoiner("&", "?", "").setEmptyValue("");
    query.forEach((name, value) -> text.add(escape(name) + "=" + escape(value)));
    return path.stream().map(PageUrl::escape).collect(joining("/", "/", "")) + text;
  }

  private static String escape(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20").replace("%3A", ":");
  }
}
