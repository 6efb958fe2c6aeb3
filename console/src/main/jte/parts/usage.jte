@import dev.muster.api.v1.*
@import dev.muster.console.view.*
@import dev.muster.console.client.NodeQueryResult
@param NodeQueryResult<Stats> usage
<section id="usage" class="card">
  @if(usage.value().isEmpty())
    <header><h2>CPU and memory</h2></header>
    <p class="asking muted">${usage.absence()}</p>
  @else
    !{var stats = usage.value().get();}
    !{var plots = UsagePlot.of(stats);}
    @if(plots.isEmpty())
      <header><h2>CPU and memory</h2><span class="muted">Nothing has been measured lately.</span></header>
    @endif
    <div class="plots">
      @for(var plot : plots)
        <figure>
          <figcaption><h2>${plot.title()}</h2> <strong>${plot.latest()}</strong> <span class="muted more">axis: 0 to ${plot.top()}</span></figcaption>
          <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="${plot.title()} over time">
            <path class="grid" d="M0 0H100M0 50H100"></path>
            <path class="area" d="${plot.area()}"></path>
            <path class="curve" d="${plot.line()}"></path>
          </svg>
          <span class="ticks">@template.parts.time(plot.start()) @template.parts.time(stats.getTime())</span>
        </figure>
      @endfor
    </div>
    <div class="body">
      @for(var missing : stats.getMissingNodesList().stream().limit(3).toList())
        @template.parts.callout(Tone.WARN, "The figures lack " + missing.getName() + ": " + missing.getReason())
      @endfor
      @if(stats.getMissingNodesCount() > 3)
        @template.parts.callout(Tone.WARN, "They also lack " + DisplayText.count(stats.getMissingNodesCount() - 3L, "more node"))
      @endif
    </div>
  @endif
</section>
