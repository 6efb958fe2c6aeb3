@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@param ErrorPage page
!{var icon = page.status() == 404 ? "search" : "warn";}
<div id="error" class="empty whole">
  @template.parts.icon(icon)
  <h1>${page.heading().title()}</h1>
  <p>@template.parts.prose(DisplayText.capitalized(page.message()))</p>
  <a class="button" href="/">Go to the overview</a>
</div>
