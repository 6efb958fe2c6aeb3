/** Reads gRPC streams, on both the client's and the server's side. */
@NullMarked
package dev.muster.streams;

import org.jspecify.annotations.NullMarked;
