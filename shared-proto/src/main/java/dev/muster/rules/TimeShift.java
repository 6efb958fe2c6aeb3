package dev.muster.rules;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.Timestamp;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;

/** Converts the times in a message from one clock to another that is this much ahead. */
public record TimeShift(Duration by) {
  /** Shifts all times but the reaper's query time, which is echoed and must stay equal. */
  public <M extends Message> M apply(M message) {
    return apply(message, field -> !field.getName().equals("query_time"));
  }

  /** Shifts the times that are set in these fields, at any depth outside of maps. */
  @SuppressWarnings("unchecked") // A message's builder builds the same type.
  public <M extends Message> M apply(M message, Predicate<FieldDescriptor> fields) {
    if (by.isZero()) return message;
    Message.Builder shifted = message.toBuilder();
    message
        .getAllFields()
        .forEach(
            (field, value) -> {
              if (field.getJavaType() == FieldDescriptor.JavaType.MESSAGE && !field.isMapField())
                shifted.setField(field, shift(field, value, fields));
            });
    return (M) shifted.build();
  }

  private Object shift(FieldDescriptor field, Object value, Predicate<FieldDescriptor> fields) {
    if (value instanceof List<?> values)
      return values.stream().map(each -> shift(field, each, fields)).toList();
    if (!(value instanceof Timestamp time)) return apply((Message) value, fields);
    return fields.test(field) ? ProtoTimes.timestamp(ProtoTimes.instant(time).plus(by)) : time;
  }
}
