package dev.muster.gateway.server;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.muster.api.v1.ApiError;
import dev.muster.rest.MusterHeaders;
import io.vertx.core.Future;
import io.vertx.core.http.HttpServerResponse;

/** Writes the response to one call in a transport's format, gRPC or REST. */
interface ResponseWriter {
  /** Sends the headers, unless they have been sent. */
  void writeHeaders();

  /** Completes when the message has been written to the network, or the write has failed. */
  Future<Void> write(Message message);

  /** Runs the action when the client cancels the call or the connection closes. */
  void onDisconnect(Runnable action);

  void end();

  void fail(ApiError error);

  /** Copies the response's stale header into the message, if the message has a field for it. */
  static Message withStaleReason(Message message, HttpServerResponse response) {
    String why = response.headers().get(MusterHeaders.STALE);
    FieldDescriptor field = message.getDescriptorForType().findFieldByName("stale");
    return why == null || field == null
        ? message
        : message.toBuilder().setField(field, why).build();
  }
}
