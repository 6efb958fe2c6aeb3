package dev.muster.gateway.server;

import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;

/**
 * Reads a request body as text, up to the size limit. Vert.x Web's own reader would parse a body
 * with curl's default content type as a form.
 */
public final class RequestBodyReader {
  private static final String BYTE_ORDER_MARK = "\uFEFF";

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
    int mark = bytes.length < 2 ? 0 : Short.toUnsignedInt(ByteBuffer.wrap(bytes).getShort());
    Charset charset =
        mark == 0xFEFF || mark == 0xFFFE ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8;
    ByteBuffer input = ByteBuffer.wrap(bytes);
    String text;
    try {
      text = charset.newDecoder().decode(input).toString();
    } catch (CharacterCodingException e) {
      throw ApiException.invalid(
          "the body is not " + charset + " text: see byte " + (input.position() + 1));
    }
    if (text.indexOf('\0') >= 0) {
      throw ApiException.invalid(
          "the body is not text: send UTF-8, or UTF-16 with a byte order mark");
    }
    return text.startsWith(BYTE_ORDER_MARK) ? text.substring(1) : text;
  }
}
