@import dev.muster.console.view.*
@param StatusBadge status
<span class="status ${status.tone().style()}">@template.parts.icon(status.tone().style())${DisplayText.capitalized(status.word())}</span>
