/** What a spec means, whatever its order, spelling and defaults. */
@NullMarked
package dev.muster.model.spec;

import org.jspecify.annotations.NullMarked;
