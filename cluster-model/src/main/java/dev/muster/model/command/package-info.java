/** What each request does to the ledger. Pure: a request and a view in, a proposal out. */
@NullMarked
package dev.muster.model.command;

import org.jspecify.annotations.NullMarked;
