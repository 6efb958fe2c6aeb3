package dev.muster.console.actions;

import static java.util.Objects.requireNonNullElse;

import dev.muster.api.v1.DeployRequest;
import dev.muster.console.client.CallException;
import io.vertx.core.MultiMap;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * What a user has entered on the deploy page.
 *
 * @param approves the id of the plan that the user has accepted; empty to ask for a plan
 */
public record DeployForm(
    String stack,
    String yaml,
    String variables,
    boolean prune,
    boolean waitForImage,
    String approves) {
  public static DeployForm of(MultiMap fields) {
    UnaryOperator<String> field =
        name -> requireNonNullElse(fields.get(name), "").replace("\r\n", "\n");
    return new DeployForm(
        field.apply("stack").strip(),
        field.apply("yaml"),
        field.apply("variables"),
        fields.contains("prune"),
        fields.contains("wait"),
        field.apply("approves"));
  }

  public static DeployForm empty(String stack) {
    return new DeployForm(stack, "", "", false, false, "");
  }

  DeployRequest request() {
    if (stack.isEmpty()) throw CallException.refused("name the stack");
    var request =
        DeployRequest.newBuilder()
            .setStack(stack)
            .setYaml(yaml)
            .setPrune(prune)
            .setWaitForImage(waitForImage);
    List<String> lines = variables.lines().toList();
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i).stripLeading();
      if (line.isEmpty() || line.startsWith("#")) continue;
      if (!line.matches("[A-Za-z_]\\w*=.*"))
        throw CallException.refused("line " + (i + 1) + " of the variables is not NAME=VALUE");
      String[] parts = line.split("=", 2);
      request.putVariables(parts[0], parts[1]);
    }
    return request.build();
  }
}
