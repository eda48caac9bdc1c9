"""Starting, breaking and watching Rackwise clusters."""
