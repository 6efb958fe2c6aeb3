/**
 * What each API request writes to the ledger. Pure: a request and a view go in, and a proposal
 * comes out.
 */
@NullMarked
package dev.muster.model.command;

import org.jspecify.annotations.NullMarked;
