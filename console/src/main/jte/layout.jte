@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@param PageLayout layout
!{var context = layout.context();}
!{var page = layout.page();}
!{var heading = page.heading();}
<nav id="nav" aria-label="Sections">
  @for(var group : layout.sections())
    <ul>
      @for(var section : group)
        <li>
          <a href="/${section.equals("overview") ? "" : section}" aria-current="${section.equals(heading.section()) ? "page" : "false"}">
            @template.parts.icon(section)
            ${DisplayText.capitalized(section)}
          </a>
        </li>
      @endfor
    </ul>
  @endfor
  @if(!layout.recent().isEmpty())
    <ul id="recent" aria-label="Your latest actions">
      @for(var submitted : layout.recent())
        <li id="recent-${submitted.id()}">
          <a href="${context.url().withoutDialog().with(PageUrl.PROGRESS, submitted.id()).toString()}">
            @template.parts.mark(submitted.statusInHindsight())
            <span>${submitted.title()}</span>
          </a>
        </li>
      @endfor
    </ul>
  @endif
  <p id="user">@template.parts.icon("credentials")<strong>${context.user().name()}</strong> <span class="chip">${context.user().role().displayName()}</span></p>
</nav>

<main id="page" tabindex="-1" data-title="${heading.title()}" data-trouble="${layout.trouble()}">
  @if(page instanceof OverviewPage overview)
    @template.pages.overview(context, overview)
  @elseif(page instanceof ErrorPage error)
    @template.pages.error(error)
  @else
    <header id="heading">
      <div>
        <div class="trail">@template.parts.cell(heading.trail())</div>
        <h1>${heading.title()}</h1>
        <div class="summary">@template.parts.cell(heading.summary())</div>
      </div>
      <div class="buttons">@template.parts.cell(heading.buttons())</div>
    </header>
    @if(page instanceof PagedListPage list)
      @template.parts.listing("", list.listing(), list.hint(), Cell.of())
    @elseif(page instanceof StackPage stack)
      @template.pages.stack(stack)
    @elseif(page instanceof DiffPage diff)
      @template.pages.diff(diff)
    @elseif(page instanceof DeployPage deploy)
      @template.pages.deploy(context, deploy)
    @elseif(page instanceof ServicePage service)
      @template.pages.service(context, service)
    @elseif(page instanceof LogsPage logs)
      @template.pages.logs(logs)
    @elseif(page instanceof ShellPage shell)
      @template.pages.shell(shell)
    @elseif(page instanceof VolumesPage volumes)
      @template.pages.volumes(volumes)
    @elseif(page instanceof NodesPage nodes)
      @template.pages.nodes(nodes)
    @elseif(page instanceof NodePage node)
      @template.pages.node(context, node)
    @endif
  @endif
</main>

<div id="dialogs">
  @if(layout.hasDialog())
    !{var back = context.url().withoutDialog().toString();}
    <dialog id="dialog" aria-labelledby="dialog-title" data-back="${back}">
      <p id="dialog-stale" class="callout warn" role="alert" data-keep></p>
      @if(layout.confirmation().isPresent())
        @template.dialogs.confirmation(layout.confirmation().get(), back)
      @elseif(layout.submitted().isPresent())
        @template.dialogs.progress(context, layout.submitted().get(), back)
      @else
        <h2 id="dialog-title">This is not possible</h2>
        <p class="message">${DisplayText.capitalized(layout.refusal())}</p>
        <footer><a class="button" href="${back}" data-replace autofocus>Close</a></footer>
      @endif
    </dialog>
  @endif
</div>
