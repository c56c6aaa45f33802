<!-- Maven Central alone. By default Spark also asks a second registry, and trusts a half-filled ~/.m2. -->
<ivysettings>
  <settings defaultResolver="central"/>
  <resolvers>
    <ibiblio name="central" m2compatible="true"/>
  </resolvers>
</ivysettings>
