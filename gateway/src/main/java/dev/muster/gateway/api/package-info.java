/** The API as a Java interface, which every transport calls. */
@NullMarked
package dev.muster.gateway.api;

import org.jspecify.annotations.NullMarked;
