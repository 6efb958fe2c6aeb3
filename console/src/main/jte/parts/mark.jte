@import dev.muster.console.view.*
@param StatusBadge status
<span class="mark ${status.tone().style()}" role="img" aria-label="${status.word()}" title="${status.word()}">@template.parts.icon(status.tone().style())</span>
