"""Records as columns of cells: the one form that the engine reads, whatever their source."""
