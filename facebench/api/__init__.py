"""A function for each command. The command line is a thin layer over these."""
