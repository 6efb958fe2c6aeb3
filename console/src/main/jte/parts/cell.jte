@import dev.muster.console.view.*
@param Cell cell
@if(!cell.parts().isEmpty())
  <span class="parts">
    @for(var part : cell.parts())
      @if(part instanceof Cell.Text text)
        <span class="${text.style()}" title="${text.style().equals("chip") ? text.text() : null}">${text.text()}</span>
      @elseif(part instanceof Cell.Link link)
        <a class="${link.style()}" href="${link.to().toString()}">${link.text()}</a>
      @elseif(part instanceof Cell.Time time)
        @template.parts.time(time.time())
      @elseif(part instanceof Cell.Meter meter)
        @template.parts.meter(meter)
      @elseif(part instanceof StatusBadge status)
        @template.parts.status(status)
      @elseif(part instanceof Cell.Marks marks)
        <span class="marks">@for(var mark : marks.statuses())@template.parts.mark(mark)@endfor</span>
      @endif
    @endfor
  </span>
@endif
@for(var note : cell.notes())
  <span class="note">@template.parts.prose(note)</span>
@endfor
