/** The mapping of API calls to REST, shared by the gateway and the client. */
@NullMarked
package dev.muster.rest;

import org.jspecify.annotations.NullMarked;
