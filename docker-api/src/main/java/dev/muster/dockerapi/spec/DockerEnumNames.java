package dev.muster.dockerapi.spec;

import com.google.protobuf.ProtocolMessageEnum;
import dev.muster.model.ApiException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Converts enum constants to and from Docker's names: UPDATE_ORDER_STOP_FIRST is "stop-first". */
public final class DockerEnumNames {
  private DockerEnumNames() {}

  public static String of(ProtocolMessageEnum constant) {
    String type = constant.getDescriptorForType().getName().replaceAll("(?<=.)(?=[A-Z])", "_");
    return constant
        .getValueDescriptor()
        .getName()
        .substring(type.length() + 1)
        .toLowerCase(Locale.ROOT)
        .replace('_', '-');
  }

  /**
   * The choice with this Docker name, or else an {@link ApiException} that names the field. The
   * constants that protobuf adds to an enum are not choices.
   */
  @SafeVarargs
  public static <E extends ProtocolMessageEnum> E parseEnum(
      String field, String name, E... choices) {
    List<String> names = new ArrayList<>();
    for (E choice : choices) {
      if (choice.toString().matches("UNRECOGNIZED|.*_UNSPECIFIED")) continue;
      if (of(choice).equalsIgnoreCase(name)) return choice;
      names.add(of(choice));
    }
    throw ApiException.invalid(
        "%s: '%s' is not supported; use %s".formatted(field, name, String.join(", ", names)));
  }
}
