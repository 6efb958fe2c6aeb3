/** The API's streaming calls. Each watches the replica until it ends or its client disconnects. */
@NullMarked
package dev.muster.gateway.stream;

import org.jspecify.annotations.NullMarked;
