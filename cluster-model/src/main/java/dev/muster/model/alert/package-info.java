/** Alerts: which problems need a person, and what each webhook has yet to be told of them. */
@NullMarked
package dev.muster.model.alert;

import org.jspecify.annotations.NullMarked;
