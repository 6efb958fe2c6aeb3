<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.muster</groupId>
    <artifactId>muster</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>cli</artifactId>
  <description>The muster command: the client and the wiring of the services</description>

  <properties>
    <muster.skipHostPackages>false</muster.skipHostPackages>
  </properties>

  <dependencies>
    <!-- First in the class path: no archive can hold it whole, and Java opens each jar before it. -->
    <dependency>
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
    </dependency>
    <!-- Protobuf's JSON uses it, so a client has loaded it anyway. -->
    <dependency>
      <groupId>com.google.code.gson</groupId>
      <artifactId>gson</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.muster</groupId>
      <artifactId>gateway</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.muster</groupId>
      <artifactId>docker-api</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.muster</groupId>
      <artifactId>scheduler-svc</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.muster</groupId>
      <artifactId>reaper-svc</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.muster</groupId>
      <artifactId>node-agent</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.muster</groupId>
      <artifactId>stack-loader</artifactId>
    </dependency>
    <dependency>
      <groupId>io.micrometer</groupId>
      <artifactId>micrometer-registry-prometheus</artifactId>
    </dependency>
    <dependency>
      <groupId>ch.qos.logback</groupId>
      <artifactId>logback-classic</artifactId>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>jul-to-slf4j</artifactId>
    </dependency>
    <dependency>
      <groupId>org.immutables</groupId>
      <artifactId>value-annotations</artifactId>
    </dependency>
    <!-- Last in the class path: only `console`, and `exec` with a terminal, load these. -->
    <dependency>
      <groupId>dev.muster</groupId>
      <artifactId>console</artifactId>
    </dependency>
    <dependency>
      <groupId>org.jline</groupId>
      <artifactId>jline-terminal</artifactId>
    </dependency>
  </dependencies>

  <build>
    <finalName>muster</finalName>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
      <!-- The demo carries these, so that it also works without a checkout. -->
      <resource>
        <directory>../examples/hello</directory>
        <targetPath>dev/muster/cli/demo</targetPath>
      </resource>
      <resource>
        <directory>../scripts</directory>
        <includes>
          <include>install-packages</include>
        </includes>
        <targetPath>dev/muster/cli/demo</targetPath>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-enforcer-plugin</artifactId>
        <configuration>
          <rules>
            <bannedDependencies>
              <includes>
                <include>dev.muster:*</include>
              </includes>
            </bannedDependencies>
          </rules>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <!-- The launcher takes this jar's time for that of the whole build. -->
          <forceCreation>true</forceCreation>
          <archive>
            <manifest>
              <mainClass>dev.muster.cli.Main</mainClass>
              <addClasspath>true</addClasspath>
              <classpathPrefix>lib/</classpathPrefix>
              <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
            </manifest>
            <manifestEntries>
              <!-- Java 24 and later would warn of Netty's and JLine's native libraries. -->
              <Enable-Native-Access>ALL-UNNAMED</Enable-Native-Access>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <includeScope>runtime</includeScope>
              <outputDirectory>${project.build.directory}/lib</outputDirectory>
            </configuration>
          </execution>
          <!-- JLine would unpack its library into /tmp, which hardened hosts mount with noexec. -->
          <execution>
            <id>native-libraries</id>
            <phase>package</phase>
            <goals>
              <goal>unpack-dependencies</goal>
            </goals>
            <configuration>
              <includeArtifactIds>jline-native</includeArtifactIds>
              <includes>org/jline/nativ/Linux/**,org/jline/nativ/Mac/**</includes>
              <outputDirectory>${project.build.directory}/lib</outputDirectory>
              <overWriteReleases>true</overWriteReleases>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <!-- Java archives no class of a signed jar, and would hash Bouncy Castle's at every start of a
           manager. It checks no signer on the class path, so the signatures protect nothing there. -->
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.1.0</version>
        <executions>
          <execution>
            <id>unsigned-libraries</id>
            <phase>package</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <target>
                <macrodef name="unsign">
                  <attribute name="name"/>
                  <attribute name="from"/>
                  <sequential>
                    <jar destfile="${project.build.directory}/unsigned/@{name}-${bouncycastle.version}.jar">
                      <zipfileset src="@{from}" excludes="META-INF/*.MF META-INF/*.SF META-INF/*.RSA META-INF/*.DSA"/>
                      <manifest>
                        <attribute name="Multi-Release" value="true"/>
                      </manifest>
                    </jar>
                  </sequential>
                </macrodef>
                <unsign name="bcpkix-jdk18on" from="${org.bouncycastle:bcpkix-jdk18on:jar}"/>
                <unsign name="bcprov-jdk18on" from="${org.bouncycastle:bcprov-jdk18on:jar}"/>
                <unsign name="bcutil-jdk18on" from="${org.bouncycastle:bcutil-jdk18on:jar}"/>
                <copy todir="${project.build.directory}/lib" overwrite="true">
                  <fileset dir="${project.build.directory}/unsigned"/>
                </copy>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-assembly-plugin</artifactId>
        <version>3.7.1</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>single</goal>
            </goals>
            <configuration>
              <descriptors>
                <descriptor>src/package/assembly.xml</descriptor>
              </descriptors>
              <finalName>muster-${project.version}</finalName>
              <appendAssemblyId>false</appendAssemblyId>
              <attach>false</attach>
              <tarLongFileMode>posix</tarLongFileMode>
              <overrideUid>0</overrideUid>
              <overrideGid>0</overrideGid>
              <overrideUserName>root</overrideUserName>
              <overrideGroupName>root</overrideGroupName>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <version>3.5.1</version>
        <executions>
          <execution>
            <id>completion</id>
            <phase>prepare-package</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <executable>${java.home}/bin/java</executable>
              <commandlineArgs>-XX:TieredStopAtLevel=1 -cp %classpath dev.muster.cli.Main completion</commandlineArgs>
              <outputFile>${project.build.directory}/muster.bash</outputFile>
            </configuration>
          </execution>
          <!-- It starts from the assembly's archive, so this plugin comes after that one. -->
          <execution>
            <id>host-packages</id>
            <phase>package</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <skip>${muster.skipHostPackages}</skip>
              <executable>${project.basedir}/../scripts/package</executable>
              <commandlineArgs>${project.version}</commandlineArgs>
              <environmentVariables>
                <JAVA_HOME>${java.home}</JAVA_HOME>
              </environmentVariables>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
