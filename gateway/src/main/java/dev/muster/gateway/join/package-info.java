/** Join tokens, and the issuing and renewal of node certificates. */
@NullMarked
package dev.muster.gateway.join;

import org.jspecify.annotations.NullMarked;
