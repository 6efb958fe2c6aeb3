@import dev.muster.console.view.*
@import dev.muster.console.pages.*
@param StackPage page
<div id="problems" class="problems">
  @template.parts.problems(page.problems())
  @for(var notice : page.notices())
    @template.parts.callout(Tone.QUIET, notice)
  @endfor
</div>
@if(!page.diagram().rows().isEmpty())
  <section id="picture" class="card">@template.parts.diagram(page.diagram())</section>
@endif
@template.parts.listing("Services", page.services(), "", Cell.of())
@if(!page.deploys().rows().isEmpty())
  <section id="deploys" class="card">
    <header><h2>Deploys</h2></header>
    @template.parts.table(page.deploys())
  </section>
@endif
