<?xml version="1.0"?>
<ruleset name="Hookwax">
  <file>.</file>
  <rule ref="PSR12">
    <!-- The verifier is one file to copy, and the others are scripts. -->
    <exclude name="PSR1.Classes.ClassDeclaration.MultipleClasses"/>
    <exclude name="PSR1.Files.SideEffects"/>
  </rule>
  <rule ref="Generic.PHP.Syntax"/>
  <rule ref="Generic.PHP.RequireStrictTypes"/>
</ruleset>
