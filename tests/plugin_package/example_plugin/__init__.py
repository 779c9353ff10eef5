"""An example of each kind of mojiscope plug-in."""
