package dev.muster.dockerapi.http;

import dev.muster.rules.PasswordMask;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Set;

/**
 * Hides environment values and drivers' passwords from a read-only caller. It works on a whole
 * response, because Docker's API has them in services, tasks, containers, images and volumes.
 */
public final class DockerJsonMask {
  private static final Set<String> OPTION_FIELDS = Set.of("Options", "Config");

  private DockerJsonMask() {}

  public static String apply(String json) {
    Object tree = Json.decodeValue(json);
    mask("", tree);
    return Json.encode(tree);
  }

  private static void mask(String field, Object value) {
    if (value instanceof JsonArray list) {
      for (int at = 0; at < list.size(); at++) {
        if (field.equals("Env") && list.getValue(at) instanceof String variable)
          list.set(at, variable.replaceFirst("(?s)=.*", "=" + PasswordMask.HIDDEN));
        else if (list.getValue(at) != null) mask(field, list.getValue(at));
      }
    } else if (value instanceof JsonObject object) {
      for (String name : object.fieldNames()) {
        if (OPTION_FIELDS.contains(field) && object.getValue(name) instanceof String option)
          object.put(name, PasswordMask.option(name, option));
        else if (object.getValue(name) != null) mask(name, object.getValue(name));
      }
    }
  }
}
