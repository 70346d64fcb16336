"""A file for each command. The modules beside this package are what the commands share."""
