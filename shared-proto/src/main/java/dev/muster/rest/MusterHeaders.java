package dev.muster.rest;

import io.vertx.core.http.HttpServerRequest;

/** The HTTP headers that Muster adds to REST, gRPC and the Docker API. */
public final class MusterHeaders {
  /** On an answer: the managers' gateways, as in "192.0.2.10:7377, 192.0.2.11:7377". */
  public static final String GATEWAYS = "muster-gateways";

  /** On an answer: why it may be out of date. */
  public static final String STALE = "muster-stale";

  /** On a request: refuse it, rather than give an answer that may be out of date. */
  public static final String CURRENT_ONLY = "muster-current-only";

  /** On a request for a stream: send an empty line every second. */
  public static final String KEEP_ALIVE = "muster-keep-alive";

  /** On a request that one manager passes to another: the certificate that its caller showed. */
  public static final String CALLER = "muster-caller";

  /** On such a request: the {@link #connection} that it first came on. */
  public static final String CONNECTION = "muster-connection";

  private MusterHeaders() {}

  /** Tells a client's connection from others, also once another manager has passed its call on. */
  public static String connection(HttpServerRequest request) {
    String relayed = request.getHeader(CONNECTION);
    return Integer.toHexString(
        relayed == null ? System.identityHashCode(request.connection()) : relayed.hashCode());
  }
}
