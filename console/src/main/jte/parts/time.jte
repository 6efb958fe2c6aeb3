@import dev.muster.rules.*
@param com.google.protobuf.Timestamp time
<time datetime="${ProtoTimes.instant(time).toString()}"></time>
