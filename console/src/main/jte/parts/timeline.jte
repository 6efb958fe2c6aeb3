@import dev.muster.console.view.*
@param Timeline timeline
@param long revision
<ol class="timeline">
  @for(var slot : timeline.slots())
    <li data-key="${slot.latest().getSlot()}">
      <span class="slot">Slot ${slot.latest().getSlot()}</span>
      <svg height="${slot.lanes() * 36}">
        @for(var bar : slot.bars())
          !{var status = Status.of(bar.task());}
          <svg class="bar ${status.tone().style()} ${bar.task().getRevision() == revision ? "latest" : "earlier"}" x="${Words.percent(bar.from())}" y="${bar.lane() * 36 + 11}" width="${Words.percent(Math.max(0.004, bar.to() - bar.from()))}" height="22">
            <title>${bar.task().getName()}: ${status.word()} ${bar.task().getReason()}</title>
            <rect width="100%" height="100%" rx="5"></rect>
            <text x="8" y="15">${bar.label()}</text>
          </svg>
        @endfor
        @for(var mark : slot.marks())
          <svg class="event ${mark.restart() ? "busy" : "bad"}" x="${Words.percent(mark.at())}" y="${mark.lane() * 36}">
            <title>${mark.text()}</title>
            <path d="${mark.restart() ? "M-4 9L0 2L4 9z" : "M-3 2l6 6m0-6l-6 6"}"></path>
          </svg>
        @endfor
      </svg>
      @template.parts.status(Status.of(slot.latest()))
    </li>
  @endfor
  <li class="axis" aria-hidden="true">
    <span></span>
    <span class="ticks">@template.parts.time(timeline.timeAt(0)) @template.parts.time(timeline.timeAt(0.5)) <span>now</span></span>
  </li>
</ol>
<footer class="legend">
  <span><code>r2</code> revision</span>
  <span><code>→</code> moved to</span>
  <span><span class="mark bad">@template.parts.icon("cross")</span> problem</span>
  <span><span class="mark busy">@template.parts.icon("restart")</span> restarted</span>
</footer>
