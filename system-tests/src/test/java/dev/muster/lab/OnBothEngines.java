package dev.muster.lab;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;

/**
 * Marks system tests that run a second time, on the machine's own engine, because they depend on
 * how an engine stores images, sets up networks or answers its API.
 */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@Tag("both-engines")
public @interface OnBothEngines {}
