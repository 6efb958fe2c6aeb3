package dev.muster.gateway.server;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.muster.api.v1.ApiError;
import dev.muster.rest.MusterHeaders;
import io.vertx.core.Future;
import io.vertx.core.http.HttpServerResponse;

/** The answer to one call, as a transport writes it. */
interface ResponseWriter {
  /** Sends the headers, unless they have gone. */
  void open();

  /** Completes when the message has left this process, or cannot. */
  Future<Void> write(Message message);

  /** The client cancelled the call, or its connection closed. */
  void onLeave(Runnable action);

  void end();

  void fail(ApiError error);

  /** Repeats the answer's warning that it is stale in the message, if that has a field for it. */
  static Message marked(Message message, HttpServerResponse response) {
    String why = response.headers().get(MusterHeaders.STALE);
    FieldDescriptor field = message.getDescriptorForType().findFieldByName("stale");
    return why == null || field == null
        ? message
        : message.toBuilder().setField(field, why).build();
  }
}
