@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@param VolumesPage page
@if(page.found().value().isEmpty())
  <section id="asking" class="card">@template.parts.empty("volumes", "Volumes", page.found().absence())</section>
@else
  @for(var warning : page.found().value().get().getWarningsList())
    @template.parts.callout(Tone.WARN, warning)
  @endfor
  @template.parts.listing("", page.volumes(), "A service's volume appears once its first task has started.", Cell.of())
  @if(!page.moves().rows().isEmpty())
    <section id="moves" class="card">
      <header><h2>Moves</h2></header>
      @template.parts.table(page.moves())
    </section>
  @endif
@endif
