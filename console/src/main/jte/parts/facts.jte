@import dev.muster.console.view.*
@param DescriptionList facts
@param String layout
<dl class="facts ${layout}">
  @for(var fact : facts.entries().entrySet())
    <div><dt>${fact.getKey()}</dt><dd>@template.parts.cell(fact.getValue())</dd></div>
  @endfor
</dl>
