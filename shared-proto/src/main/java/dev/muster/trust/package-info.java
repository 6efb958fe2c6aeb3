/** Mutual TLS: the certificate authority, identities and roles, join tokens, and key files. */
@NullMarked
package dev.muster.trust;

import org.jspecify.annotations.NullMarked;
