"""How the data moves: sources, buses, sinks and the command line."""
