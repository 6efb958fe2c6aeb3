@param String icon
@param String title
@param String hint
<div class="empty">
  @template.parts.icon(icon)
  <strong>${title}</strong>
  <p>@template.parts.prose(hint)</p>
</div>
