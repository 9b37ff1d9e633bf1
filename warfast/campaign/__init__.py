"""A labelling campaign whose only state is the user's pool file and batch files."""
