<configuration>
  <!-- Standard output is for data and for the line that says "ready". -->
  <appender name="stderr" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder class="ch.qos.logback.core.encoder.LayoutWrappingEncoder">
      <charset>UTF-8</charset>
      <layout class="dev.muster.cli.logging.LogLineLayout"/>
    </encoder>
  </appender>
  <logger name="dev.muster" level="info"/>
  <logger name="com.github.dockerjava" level="off"/>
  <!-- These warn of each packet that a lost manager misses. Muster says what follows from it. -->
  <logger name="com.hazelcast" level="off"/>
  <logger name="org.apache.ratis" level="off"/>
  <logger name="org.apache.ratis.server.raftlog" level="error"/>
  <logger name="org.apache.ratis.server.impl.StateMachineUpdater" level="error"/>
  <!-- It warns on a host without a hardware address, and then does as well without. -->
  <logger name="io.netty.util.internal.MacAddressUtil" level="error"/>
  <logger name="org.apache.ratis.thirdparty.io.netty.util.internal.MacAddressUtil" level="error"/>
  <root level="warn">
    <appender-ref ref="stderr"/>
  </root>
</configuration>
