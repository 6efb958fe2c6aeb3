package dev.muster.gateway.server;

import dev.muster.loader.diagnostics.InvalidInputException;
import dev.muster.loader.source.SourceFile;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;

/**
 * Reads a request body as text, up to the size limit. Vert.x Web's own reader would parse a body
 * with curl's default content type as a form.
 */
public final class RequestBodyReader {

  private RequestBodyReader() {}

  static ApiException tooLarge() {
    return new ApiException(
        ErrorCode.RESOURCE_EXHAUSTED,
        "the request is larger than " + (ServerLimits.MAX_MESSAGE_BYTES >> 20) + " MiB");
  }

  public static Future<String> read(HttpServerRequest request) {
    String length = request.getHeader(HttpHeaders.CONTENT_LENGTH);
    if (length != null && Double.parseDouble(length) > ServerLimits.MAX_MESSAGE_BYTES)
      throw tooLarge();
    if (request.headers().contains(HttpHeaders.EXPECT, HttpHeaders.CONTINUE, true)) {
      request.response().writeContinue();
    }
    Promise<Buffer> complete = Promise.promise();
    Buffer body = Buffer.buffer();
    request.handler(
        chunk -> {
          if (body.length() + chunk.length() > ServerLimits.MAX_MESSAGE_BYTES)
            complete.tryFail(tooLarge());
          else body.appendBuffer(chunk);
        });
    request.exceptionHandler(complete::tryFail).endHandler(end -> complete.tryComplete(body));
    return complete.future().map(bytes -> text(bytes.getBytes()));
  }

  private static String text(byte[] bytes) {
    try {
      return SourceFile.decode("body", bytes).text();
    } catch (InvalidInputException e) {
      throw ApiException.invalid(e.location() + ": " + e.getMessage());
    }
  }
}
