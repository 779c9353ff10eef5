"""Network layers: modules that own parameters and call `mojiscope.ops`."""
