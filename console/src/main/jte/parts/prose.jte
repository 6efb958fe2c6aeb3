@import dev.muster.console.view.*
@param String text
!{var parts = DisplayText.splitAtCommands(text);}@for(int i = 0; i < parts.size(); i++)@if(i % 2 == 1)<code>${parts.get(i)}</code>@else${parts.get(i)}@endif@endfor