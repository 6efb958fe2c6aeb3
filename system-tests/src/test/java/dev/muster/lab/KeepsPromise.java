package dev.muster.lab;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;

/** Marks the system test that {@code scripts/test} runs for one of Muster's promises. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@Tag("promise")
public @interface KeepsPromise {
  /** The promise, in a few words. */
  String value();
}
