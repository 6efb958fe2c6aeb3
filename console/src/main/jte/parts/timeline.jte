@import dev.muster.console.view.*
@param SlotTimeline timeline
@param long revision
<ol class="timeline">
  @for(var slot : timeline.slots())
    <li data-key="${slot.latest().getSlot()}">
      <span class="slot">Slot ${slot.latest().getSlot()}</span>
      <svg height="${slot.lanes() * 36}">
        @for(var bar : slot.bars())
          !{var status = StatusBadge.of(bar.task());}
          <svg class="bar ${bar.tone().style()} ${bar.task().getRevision() == revision ? "latest" : "earlier"}" x="${DisplayText.percent(bar.from())}" y="${bar.lane() * 36 + 11}" width="${DisplayText.percent(Math.max(0.004, bar.to() - bar.from()))}" height="22">
            <title>${bar.task().getName()}: ${status.word()} ${bar.task().getReason()}</title>
            <rect width="100%" height="100%" rx="5"></rect>
            @if(bar.to() - bar.from() > 0.03)<text x="8" y="15">${bar.label()}</text>@endif
          </svg>
        @endfor
        @for(var mark : slot.marks())
          <svg class="event ${mark.kind().tone.style()}" x="${DisplayText.percent(mark.at())}" y="${mark.lane() * 36}">
            <title>${mark.text()}</title>
            <use class="icon" href="#icon-${mark.kind().icon}" x="-7" y="-2" width="14" height="14"></use>
          </svg>
        @endfor
      </svg>
      @template.parts.status(StatusBadge.of(slot.latest()))
    </li>
  @endfor
  <li class="axis" aria-hidden="true">
    <span></span>
    <span class="ticks">@template.parts.time(timeline.timeAt(0)) @template.parts.time(timeline.timeAt(0.5)) <span>now</span></span>
  </li>
</ol>
<footer class="legend">
  <span><code>r2</code> revision</span>
  <span><span class="mark busy">@template.parts.icon("move")</span> moved to another node</span>
  <span><span class="mark bad">@template.parts.icon("cross")</span> problem</span>
  <span><span class="mark busy">@template.parts.icon("restart")</span> restarted</span>
</footer>
