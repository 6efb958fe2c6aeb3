package dev.muster.dockerapi.spec;

import com.google.protobuf.ProtocolMessageEnum;
import dev.muster.model.ApiException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Docker spells UPDATE_ORDER_STOP_FIRST as "stop-first", and so on for every enum that it shares.
 */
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

  /** Throws an {@link ApiException} that names the field unless the word is one of the choices. */
  @SafeVarargs
  public static <E extends ProtocolMessageEnum> E choose(String field, String word, E... choices) {
    List<String> words = new ArrayList<>();
    for (E choice : choices) {
      if (of(choice).equalsIgnoreCase(word)) return choice;
      words.add(of(choice));
    }
    throw ApiException.invalid(
        "%s: '%s' is not supported; use %s".formatted(field, word, String.join(", ", words)));
  }
}
