package dev.muster.rest;

import io.vertx.core.http.HttpServerRequest;

/** The HTTP headers that Muster adds to REST, gRPC and the Docker API. */
public final class MusterHeaders {
  /** On a response: the managers' gateways, as in "192.0.2.10:7377, 192.0.2.11:7377". */
  public static final String GATEWAYS = "muster-gateways";

  /**
   * On a restored cluster's response: its id and generation. A client sends back the latest that it
   * has seen, and a manager from before that restore refuses the request.
   */
  public static final String GENERATION = "muster-generation";

  /** On a response: why it may be out of date. */
  public static final String STALE = "muster-stale";

  /** On a request: fail instead of giving a response that may be out of date. */
  public static final String CURRENT_ONLY = "muster-current-only";

  /** On a streaming request: send empty lines regularly, so the client can detect a dead stream. */
  public static final String KEEP_ALIVE = "muster-keep-alive";

  /** On a request that one manager forwards to another: the original caller's certificate. */
  public static final String CALLER = "muster-caller";

  /** On a forwarded request: the id of the client's original {@link #connectionId}. */
  public static final String CONNECTION = "muster-connection";

  /** On a response: the fingerprints of the authorities that a client should trust. */
  public static final String AUTHORITIES = "muster-authorities";

  private MusterHeaders() {}

  /** An id for the client's connection, even if another manager forwarded the request. */
  public static String connectionId(HttpServerRequest request) {
    String forwarded = request.getHeader(CONNECTION);
    return Integer.toHexString(
        forwarded == null ? System.identityHashCode(request.connection()) : forwarded.hashCode());
  }
}
