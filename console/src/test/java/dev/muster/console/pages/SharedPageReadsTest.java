package dev.muster.console.pages;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ticker;
import dev.muster.console.view.PageUrl;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class SharedPageReadsTest {
  private static final PageUrl OVERVIEW = PageUrl.of();

  private final List<Runnable> due = new ArrayList<>();
  private final List<Duration> delays = new ArrayList<>();
  private final List<CompletableFuture<SharedPageReads.Read>> tabs = new ArrayList<>();
  private Runnable meanwhile = () -> {};
  private long version;
  private long nanos;
  private int rendered;
  private final SharedPageReads reads =
      new SharedPageReads(
          url -> render(),
          () -> version,
          new Ticker() {
            @Override
            public long read() {
              return nanos;
            }
          },
          delay -> {
            delays.add(delay);
            return due::add;
          });

  @Test
  void tabsShareAReadUnlessItBeganBeforeAChangeAndTheNextOneWaitsForARest() {
    refresh();
    refresh();
    meanwhile =
        () -> {
          refresh();
          version++;
          refresh();
        };
    due.remove(0).run();
    refresh();

    assertThat(tabs).map(CompletableFuture::isDone).containsExactly(true, true, true, false, false);
    assertThat(delays).containsExactly(Duration.ZERO, Duration.ofMillis(600));

    meanwhile = () -> {};
    due.remove(0).run();
    due.remove(0).run();

    assertThat(tabs).map(tab -> tab.join().version()).containsExactly(0L, 0L, 0L, 1L, 1L);
    assertThat(rendered).isEqualTo(2);
    assertThat(due).as("nothing is read for no tab").isEmpty();
  }

  @Test
  void aFailedReadIsToldToItsTabsAndHoldsNoLaterOneUp() {
    meanwhile =
        () -> {
          throw new IllegalStateException();
        };
    refresh();
    due.remove(0).run();
    meanwhile = () -> {};
    refresh();
    due.remove(0).run();

    assertThat(tabs.get(0)).isCompletedExceptionally();
    assertThat(tabs.get(1)).isCompleted();
  }

  private void refresh() {
    tabs.add(reads.refresh(OVERVIEW));
  }

  private PageRenderer.Rendered render() {
    rendered++;
    nanos += Duration.ofMillis(200).toNanos();
    meanwhile.run();
    return new PageRenderer.Rendered(200, "");
  }
}
