package dev.muster.cli.registry;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Struct;
import com.google.protobuf.Value;
import com.google.protobuf.util.JsonFormat;
import java.util.Optional;

/** Reads JSON that holds secrets, without quoting it in errors. A missing member reads as empty. */
final class CredentialJsonReader {
  private CredentialJsonReader() {}

  /**
   * Returns empty unless the text is a JSON object. The parser's error is dropped, because it
   * quotes the text.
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

  static Struct object(Struct parent, String member) {
    return parent.getFieldsOrDefault(member, Value.getDefaultInstance()).getStructValue();
  }

  static String text(Struct parent, String member) {
    return parent.getFieldsOrDefault(member, Value.getDefaultInstance()).getStringValue();
  }
}
