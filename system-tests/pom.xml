<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.muster</groupId>
    <artifactId>muster</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>system-tests</artifactId>
  <description>Real engines, faults and simulation</description>

  <properties>
    <muster.labs>3</muster.labs>
    <muster.tags/>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.muster</groupId>
      <artifactId>cli</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.muster</groupId>
      <artifactId>scheduler-svc</artifactId>
      <version>${project.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.seleniumhq.selenium</groupId>
      <artifactId>selenium-chrome-driver</artifactId>
      <version>4.53.0</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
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
          <skipIfEmpty>true</skipIfEmpty>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
            <configuration>
              <groups>${muster.tags}</groups>
            </configuration>
          </execution>
        </executions>
        <configuration>
          <argLine>-XX:+UseSerialGC -XX:TieredStopAtLevel=1</argLine>
          <!-- Each has a lab of its own, and spends most of its time waiting. -->
          <forkCount>${muster.labs}</forkCount>
          <!-- The longest classes come early in this order, and the shared clusters start late. -->
          <runOrder>alphabetical</runOrder>
          <systemPropertyVariables>
            <muster.checkout>${project.basedir}/..</muster.checkout>
            <muster.version>${project.version}</muster.version>
          </systemPropertyVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- With a current engine for the tests, those marked @OnBothEngines also run on the machine's own. -->
    <profile>
      <id>both-engines</id>
      <activation>
        <property>
          <name>muster.bothEngines</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-failsafe-plugin</artifactId>
            <executions>
              <execution>
                <id>own-engine</id>
                <goals>
                  <goal>integration-test</goal>
                </goals>
                <configuration>
                  <groups>both-engines</groups>
                  <reportNameSuffix>own-engine</reportNameSuffix>
                  <failIfNoSpecifiedTests>false</failIfNoSpecifiedTests>
                  <argLine>-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Dmuster.ownEngine=true</argLine>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
