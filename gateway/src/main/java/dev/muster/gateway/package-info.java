/** The gateway, which serves API calls and agents' sessions. This package wires up its parts. */
@NullMarked
package dev.muster.gateway;

import org.jspecify.annotations.NullMarked;
