package dev.muster.cli.registry;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Struct;
import com.google.protobuf.Value;
import com.google.protobuf.util.JsonFormat;
import java.util.Optional;

/** Reads JSON that holds secrets. A member that is missing is empty. */
final class CredentialJsonReader {
  private CredentialJsonReader() {}

  /**
   * Empty unless it is an object. The parser's complaint is dropped, because it quotes the text.
   */
  static Optional<Struct> parse(String json) {
    var object = Struct.newBuilder();
    try {
      JsonFormat.parser().merge(json, object);
      return Optional.of(object.build());
    } catch (InvalidProtocolBufferException e) {
      return Optional.empty();
    }
  }

  static Struct object(Struct owner, String member) {
    return owner.getFieldsOrDefault(member, Value.getDefaultInstance()).getStructValue();
  }

  static String text(Struct owner, String member) {
    return owner.getFieldsOrDefault(member, Value.getDefaultInstance()).getStringValue();
  }
}
