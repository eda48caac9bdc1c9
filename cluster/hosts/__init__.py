"""A cluster on a team's own machines: from one topology file to the daemons that each host runs."""
