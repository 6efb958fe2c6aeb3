@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@param Screen screen
!{var visit = screen.visit();}
!{var page = screen.page();}
!{var heading = page.heading();}
<nav id="nav" aria-label="Sections">
  @for(var group : screen.sections())
    <ul>
      @for(var section : group)
        <li>
          <a href="/${section.equals("overview") ? "" : section}" aria-current="${section.equals(heading.section()) ? "page" : "false"}">
            @template.parts.icon(section)
            ${Words.capitalized(section)}
          </a>
        </li>
      @endfor
    </ul>
  @endfor
  @if(!screen.recent().isEmpty())
    <ul id="recent" aria-label="Your latest actions">
      @for(var operation : screen.recent())
        <li id="recent-${operation.id()}">
          <a href="${visit.address().withoutDialog().with(Address.OPERATION, operation.id()).toString()}">
            @template.parts.mark(operation.status())
            <span>${operation.title()}</span>
          </a>
        </li>
      @endfor
    </ul>
  @endif
  <p id="user">@template.parts.icon("credentials")<strong>${visit.user().name()}</strong> <span class="chip">${visit.user().role().displayName()}</span></p>
</nav>

<main id="page" tabindex="-1" data-title="${heading.title()}" data-trouble="${screen.trouble()}">
  @if(page instanceof OverviewPage overview)
    @template.pages.overview(visit, overview)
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
    @if(page instanceof ListingPage list)
      @template.parts.listing("", list.listing(), list.hint())
    @elseif(page instanceof StackPage stack)
      @template.pages.stack(stack)
    @elseif(page instanceof DiffPage diff)
      @template.pages.diff(diff)
    @elseif(page instanceof DeployPage deploy)
      @template.pages.deploy(visit, deploy)
    @elseif(page instanceof ServicePage service)
      @template.pages.service(visit, service)
    @elseif(page instanceof LogsPage logs)
      @template.pages.logs(logs)
    @elseif(page instanceof ShellPage shell)
      @template.pages.shell(shell)
    @elseif(page instanceof VolumesPage volumes)
      @template.pages.volumes(volumes)
    @elseif(page instanceof NodesPage nodes)
      @template.pages.nodes(nodes)
    @elseif(page instanceof NodePage node)
      @template.pages.node(visit, node)
    @endif
  @endif
</main>

<div id="dialogs">
  @if(screen.hasDialog())
    !{var back = visit.address().withoutDialog().toString();}
    <dialog id="dialog" aria-labelledby="dialog-title" data-back="${back}">
      <p id="dialog-stale" class="callout warn" role="alert" data-keep></p>
      @if(screen.confirmation().isPresent())
        @template.dialogs.confirmation(screen.confirmation().get(), back)
      @elseif(screen.operation().isPresent())
        @template.dialogs.operation(visit, screen.operation().get(), back)
      @else
        <h2 id="dialog-title">This is not possible</h2>
        <p class="message">${Words.capitalized(screen.refusal())}</p>
        <footer><a class="button" href="${back}" data-replace autofocus>Close</a></footer>
      @endif
    </dialog>
  @endif
</div>
