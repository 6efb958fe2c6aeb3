/** Delivers notifications to webhooks. */
@NullMarked
package dev.muster.gateway.webhook;

import org.jspecify.annotations.NullMarked;
