/** The changes that a user can ask for: their confirmations, calls and outcomes. */
@NullMarked
package dev.muster.console.actions;

import org.jspecify.annotations.NullMarked;
