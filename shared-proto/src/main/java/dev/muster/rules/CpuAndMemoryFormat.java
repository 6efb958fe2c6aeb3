package dev.muster.rules;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;

/** Formats amounts of memory and CPU for people. */
public final class CpuAndMemoryFormat {
  private static final List<String> UNITS = List.of("B", "KiB", "MiB", "GiB", "TiB");
  private static final BigDecimal STEP = BigDecimal.valueOf(1024);
  private static final int NANO_DIGITS = 9;

  private CpuAndMemoryFormat() {}

  /** As in "512 MiB" or "1.5 GiB". */
  public static String bytes(long bytes) {
    BigDecimal amount = BigDecimal.valueOf(bytes);
    int unit = 0;
    for (; amount.compareTo(STEP) >= 0 && unit < UNITS.size() - 1; unit++)
      amount = amount.divide(STEP);
    return plain(amount, 1) + " " + UNITS.get(unit);
  }

  /** As in "0.25 CPUs". */
  public static String cpus(long nanoCpus) {
    String number = plain(BigDecimal.valueOf(nanoCpus, NANO_DIGITS), 3);
    return number + (number.equals("1") ? " CPU" : " CPUs");
  }

  private static String plain(BigDecimal amount, int decimals) {
    return amount.setScale(decimals, RoundingMode.UP).stripTrailingZeros().toPlainString();
  }
}
