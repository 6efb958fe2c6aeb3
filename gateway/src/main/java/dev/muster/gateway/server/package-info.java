/** The gateway's TLS port: authorisation, and the gRPC and REST transports of the API. */
@NullMarked
package dev.muster.gateway.server;

import org.jspecify.annotations.NullMarked;
