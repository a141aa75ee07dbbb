"""`irisedge dashboard`: the reference subscriber, and the fleet's page."""
