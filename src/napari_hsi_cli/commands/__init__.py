"""One module for each command; its function ``run`` is the command."""
