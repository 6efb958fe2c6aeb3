/** Users' API credentials: how they are issued, checked and revoked. */
@NullMarked
package dev.muster.model.access;

import org.jspecify.annotations.NullMarked;
