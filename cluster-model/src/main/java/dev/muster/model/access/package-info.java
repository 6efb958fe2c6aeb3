/** Users' credentials: which of them count, and how they are made and revoked. */
@NullMarked
package dev.muster.model.access;

import org.jspecify.annotations.NullMarked;
