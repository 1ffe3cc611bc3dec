<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" xmlns:sbml="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="network" volumeUnits="litre">
    <listOfCompartments>
      <compartment id="vessel" spatialDimensions="3" size="1" units="litre" constant="true" />
    </listOfCompartments>
    <listOfSpecies>
      <species id="R" name="R" compartment="vessel" initialConcentration="1" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false" />
      <species id="Rp" name="Rp" compartment="vessel" initialConcentration="0" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false" />
    </listOfSpecies>
    <listOfParameters>
      <parameter id="k_basal" value="0.02" constant="true" name="k_basal">
      </parameter>
      <parameter id="k_on" value="0.3" constant="true" name="k_on">
      </parameter>
      <parameter id="k_off" value="0.15" constant="true" name="k_off">
      </parameter>
      <parameter id="ligand" value="0" constant="true" name="ligand">
      </parameter>
    </listOfParameters>
    <listOfReactions>
      <reaction id="reaction_1" name="R -&gt; Rp" reversible="false">
        <listOfReactants>
          <speciesReference species="R" stoichiometry="1" constant="true" />
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="Rp" stoichiometry="1" constant="true" />
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times />
              <ci>vessel</ci>
              <apply>
                <times />
                <apply>
                  <plus />
                  <ci>k_basal</ci>
                  <apply>
                    <times />
                    <ci>k_on</ci>
                    <ci>ligand</ci>
                  </apply>
                </apply>
                <ci>R</ci>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="reaction_2" name="Rp -&gt; R" reversible="false">
        <listOfReactants>
          <speciesReference species="Rp" stoichiometry="1" constant="true" />
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="R" stoichiometry="1" constant="true" />
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times />
              <ci>vessel</ci>
              <apply>
                <times />
                <ci>k_off</ci>
                <ci>Rp</ci>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
