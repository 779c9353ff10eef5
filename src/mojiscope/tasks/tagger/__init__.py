"""The tagger of Plank, Søgaard and Goldberg (2016)."""
